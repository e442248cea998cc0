package cluster

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/runtime/cluster/bus"
	"github.com/callboard/callboard/runtime/cluster/replica"
	"github.com/callboard/callboard/runtime/dispatch"
)

// openSession makes a project and a session in it, and returns a request that calls "sleep" there.
func (c *testCluster) openSession(through *Node) dispatch.Request {
	org := c.create(through, "orgs", `{"name":"acme"}`)
	project := c.create(through, "projects", `{"name":"shop","org_id":%s}`, org.Get("id").Raw)
	key := c.create(through, "keys", `{"project_id":%s}`, project.Get("id").Raw)
	r := dispatch.Request{Op: dispatch.OpPost, Body: []byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`)}
	r.Caller.Digest, _ = directory.DigestOf([]byte(key.Get("key").Str))
	opened, err := through.Do(c.Context(), r)
	c.must(err)
	r.Session, r.Body = opened.Session.String(), []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"sleep","arguments":{}}}`)
	return r
}

// startCall starts a call of "sleep". The function that it returns waits for the call,
// which must succeed, and gives what is left of the project's budget.
func (c *testCluster) startCall(through *Node, call dispatch.Request) (wait func() (remaining int)) {
	var response dispatch.Response
	done := make(chan error, 1)
	go func() {
		var err error
		response, err = through.Do(c.Context(), call)
		done <- err
	}()
	synctest.Wait()
	return func() int {
		c.Helper()
		if err := <-done; err != nil || !strings.Contains(string(response.Body), "slept") {
			c.Fatalf("the call was answered with %s, %v", response.Body, err)
		}
		return response.Quota.Remaining
	}
}

func (c *testCluster) requestHandover(to *Node) {
	_, err := to.forward(c.Context(), &request{Op: opHandOver, Shard: testShard, Target: to.config.Name})
	c.must(err)
}

func TestAGracefulHandoverKeepsCallsSessionsAndBudgets(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		call := c.openSession(c.c)
		firstEpoch := c.c.peers.owner(testShard).Shards[testShard].Epoch
		running := c.startCall(c.c, call)
		c.requestHandover(c.b)
		c.step(c.a)
		c.wantOwner(nil)
		c.wantLeader(c.b)
		before := running()

		waiting := c.startCall(c.c, call) // It waits for the next owner.
		c.step(c.b)
		c.wantOwner(c.b)
		if after := waiting(); after != before-1 {
			c.Errorf("the budget went from %d to %d with one call", before, after)
		}
		if epoch := c.c.peers.owner(testShard).Shards[testShard].Epoch; epoch <= firstEpoch {
			c.Errorf("the epoch went from %d to %d", firstEpoch, epoch)
		}
		c.step(c.a, c.c)
		c.wantEqualReplicas()
	})
}

func TestANodeThatSteppedDownWaitsBeforeItClaimsAgain(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		c.requestHandover(c.b)
		c.step(c.a)
		c.log.elect("a")
		c.step(c.a)
		c.wantOwner(nil)
		time.Sleep(time.Second)
		c.step(c.a)
		c.wantOwner(c.a)
	})
}

func TestAnOwnerThatLosesTheLeadEndsItsTerm(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		c.create(c.a, "orgs", `{"name":"kept"}`)
		c.log.elect("b")
		c.step(c.a)
		c.wantOwner(nil)
		if out := c.a.serve(c.Context(), adminRequest(http.MethodGet, "orgs", "")); !out.Declined {
			c.Errorf("a node with no term answered %+v", out)
		}
		c.takeOver(c.b)
		c.wantOwner(c.b)
		c.wantOrgs(c.a, "kept")
	})
}

func TestADeposedOwnerConfirmsNeitherAReadNorAWrite(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		withCluster(t, func(c *testCluster) {
			c.log.elect("b")
			c.takeOver(c.b)
			c.create(c.c, "orgs", `{"name":"new"}`)
			c.log.elect("a") // Only the fence can tell a that its term is over.
			if out := c.a.serve(c.Context(), adminRequest(method, "orgs", `{"name":"stale"}`)); !out.Unconfirmed {
				c.Errorf("the deposed owner confirmed a %s: %+v", method, out)
			}
			synctest.Wait()
			c.step(c.a)
			c.wantOwner(c.b)

			c.log.elect("b")
			c.wantOrgs(c.a, "new")
			c.step(c.a, c.c)
			c.wantEqualReplicas()
		})
	}
}

func TestACopyThatTheLogHasLeftBehindStepsDownAndIsReplaced(t *testing.T) {
	for name, recordsKept := range map[string]uint64{"trimmed": 1, "emptied": 0} {
		t.Run(name, func(t *testing.T) {
			withCluster(t, func(c *testCluster) {
				c.create(c.a, "orgs", `{"name":"one"}`)
				c.create(c.a, "orgs", `{"name":"two"}`)
				c.step(c.b)
				end := c.b.shards[testShard].replica.Position().Seq
				c.must(c.log.Trim(c.Context(), end+1-recordsKept))

				c.log.elect("c")
				c.step(c.a)
				time.Sleep(replica.LeaseWait)
				if err := c.tryStep(c.c); !errors.Is(err, replica.ErrDetached) {
					c.Fatalf("the stale copy's takeover gave %v", err)
				}
				c.wantOwner(nil)
				c.wantLeader(c.a)

				c.takeOver(c.a)
				c.wantOrgs(c.c, "one,two")
				c.step(c.b, c.c)
				c.wantEqualReplicas()
			})
		})
	}
}

func TestARefusedClaimStartsNothingAndIsTriedAgain(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		c.create(c.a, "orgs", `{"name":"kept"}`)
		c.log.elect("b")
		c.step(c.a)
		c.log.refuseAppends(true)
		c.step(c.b)
		time.Sleep(replica.LeaseWait)
		if err := c.tryStep(c.b); !errors.Is(err, bus.ErrRefused) {
			c.Fatalf("the claim gave %v", err)
		}
		c.wantOwner(nil)
		c.wantLeader(c.b)

		c.log.refuseAppends(false)
		c.step(c.b)
		c.wantOwner(c.b)
		c.wantOrgs(c.c, "kept")
	})
}

func TestADrainingNodeHandsOverToOneThatStaysAndNeverClaimsAgain(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		running := c.startCall(c.a, c.openSession(c.a))
		c.b.Drain(c.Context()) // It owns nothing, so this returns at once.
		drained := make(chan struct{})
		go func() {
			c.a.Drain(c.Context())
			close(drained)
		}()
		synctest.Wait()
		select {
		case <-drained:
			c.Fatal("Drain returned while the node owned a shard")
		default:
		}
		c.step(c.a)
		running()
		<-drained
		c.wantLeader(c.c)

		time.Sleep(time.Second)
		c.log.elect("a")
		c.step(c.a)
		c.wantOwner(nil)
		c.wantLeader(c.c)
		c.step(c.c)
		c.wantOrgs(c.a, "acme")
	})
}
