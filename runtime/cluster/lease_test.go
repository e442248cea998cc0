package cluster

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/runtime/cluster/replica"
	"github.com/callboard/callboard/runtime/dispatch"
)

// openQuickSession is openSession for a request that calls "nothing", in a project with some budget.
func (c *testCluster) openQuickSession(callsPerMinute int) dispatch.Request {
	call := c.openSession(c.a)
	projects, _ := c.a.forward(c.Context(), adminRequest(http.MethodGet, "projects", ""))
	c.change(c.a, http.MethodPatch, "projects", projects, fmt.Sprintf(`{"limits":{"calls_per_minute":%d}}`, callsPerMinute))
	call.Body = bytes.Replace(call.Body, []byte("sleep"), []byte("nothing"), 1)
	return call
}

// ask gives a request straight to a node, as one does that has not heard of a new owner.
func (c *testCluster) ask(n *Node, r dispatch.Request) (out reply, answered bool) {
	out = n.serve(c.Context(), &request{Op: opDispatch, Shard: testShard, Dispatch: requestToWire(&r)})
	return out, !out.Declined && !out.Unconfirmed
}

func TestCallsUnderALeaseAndAReservationNeedFewAppends(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		call := c.openQuickSession(1_000_000)
		before := c.appends()
		const seconds, perSecond = 5, 200
		for range seconds * perSecond {
			time.Sleep(time.Second / perSecond)
			if out, answered := c.ask(c.a, call); !answered || out.err() != nil {
				c.Fatalf("a call got %+v", out)
			}
		}
		if appends := c.appends() - before; appends > 2*seconds+2 {
			c.Errorf("%d calls took %d appends", seconds*perSecond, appends)
		}
	})
}

// change sends an admin request about the first record of a list.
func (c *testCluster) change(through *Node, method, collection string, list reply, body string) {
	c.Helper()
	out, err := through.forward(c.Context(), adminRequest(method, collection+"/"+gjson.GetBytes(list.Admin.Body, "items.0.id").Str, body))
	if err != nil || out.Admin.Status/100 != 2 {
		c.Fatalf("%s %s: %s, %v", method, collection, out.Admin.Body, err)
	}
}

// The old owner takes no step, as if it were paused or cut off, so only its lease can stop it.
func TestAPausedOwnerNeverAcceptsAKeyThatTheNextHasDeleted(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Second, replica.LeaseTerm - 1, time.Minute} {
		t.Run(fmt.Sprint(pause), func(t *testing.T) {
			withCluster(t, func(c *testCluster) {
				ping := c.openSession(c.a)
				ping.Body = []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
				keys, _ := c.a.forward(c.Context(), adminRequest(http.MethodGet, "keys", ""))
				time.Sleep(pause)
				c.log.elect("b")
				for c.step(c.b); c.b.shards[testShard].term.Load() == nil; c.step(c.b) {
					time.Sleep(10 * time.Millisecond)
				}
				if c.a.shards[testShard].term.Load().writer.HoldsLease() {
					c.Fatal("both nodes own the shard")
				}
				c.change(c.c, http.MethodDelete, "keys", keys, "")
				if out, answered := c.ask(c.a, ping); answered {
					c.Errorf("the old owner answered %+v", out)
				}
				if out, _ := c.ask(c.b, ping); out.Refusal == nil || out.Refusal.Status != http.StatusUnauthorized {
					c.Errorf("the new owner answered %+v", out)
				}
			})
		})
	}
}

func TestNoMinuteAdmitsMoreThanTheBudgetThroughCrashesAndHandovers(t *testing.T) {
	for seed := range uint64(3) {
		withCluster(t, func(c *testCluster) {
			const limit = 200
			random, call, owner := rand.New(rand.NewPCG(seed, 0)), c.openQuickSession(limit), c.a
			var admitted []time.Time
			for range 1500 {
				time.Sleep(time.Duration(random.ExpFloat64() * float64([]time.Duration{time.Millisecond, 100 * time.Millisecond}[random.IntN(2)])))
				for _, n := range c.nodes {
					if out, answered := c.ask(n, call); answered && out.err() == nil {
						admitted = append(admitted, time.Now())
					}
				}
				next := c.nodes[random.IntN(len(c.nodes))]
				if next == owner || random.IntN(30) > 0 {
					continue
				}
				if c.step(next); random.IntN(2) == 0 {
					c.requestHandover(next)
					c.step(owner)
				}
				c.log.elect(next.config.Name)
				c.takeOver(next)
				owner = next
			}
			for n := limit; n < len(admitted); n++ {
				if span := admitted[n].Sub(admitted[n-limit]); span < time.Minute {
					c.Fatalf("seed %d: %d calls were admitted in %v", seed, limit+1, span)
				}
			}
			if len(admitted) < 2*limit {
				c.Errorf("seed %d: only %d calls were admitted", seed, len(admitted))
			}
		})
	}
}

func TestAHandoverReturnsTheReservationAndACrashForfeitsItForAMinute(t *testing.T) {
	withCluster(t, func(c *testCluster) {
		call := c.openQuickSession(200)
		remainingAfter := func(n *Node, calls int) (remaining int) {
			for range calls {
				out, _ := c.ask(n, call)
				remaining = out.Dispatch.Quota.Remaining
			}
			return remaining
		}
		remainingAfter(c.a, 10)
		c.requestHandover(c.b)
		c.step(c.a, c.b) // No time passes: the lease was given up.
		if got := remainingAfter(c.b, 1); got != 189 {
			c.Errorf("%d calls remain after a handover, want 189", got)
		}
		c.log.elect("c")
		c.takeOver(c.c)
		if got := remainingAfter(c.c, 1); got >= 188 || got < 178 {
			c.Errorf("%d calls remain after a crash, want up to 10 fewer than 188", got)
		}
		time.Sleep(time.Minute)
		if got := remainingAfter(c.c, 1); got != 199 {
			c.Errorf("%d calls remain a minute later, want 199", got)
		}
	})
}
