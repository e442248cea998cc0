package soak

import (
	"context"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/client"
	"github.com/callboard/callboard/chaos/soak/checks"
)

// leaseAllowance is how long a node may go on answering after it is cut off. It is the term of a
// lease, and a little for an append that was in flight.
const leaseAllowance = 1700 * time.Millisecond

// A spareKey is one that a fault deletes while its node cannot hear of that.
type spareKey struct{ id, secret string }

// newSpareKeys creates a key for each permanent tenant. That also renews the lease of each one's owner.
func (t faultTarget) newSpareKeys(ctx context.Context) (keys []spareKey, err error) {
	for _, tenant := range t.permanentTenants {
		made, err := t.mustCreate(ctx, "keys", "spare", client.Params{"project_id": tenant.id})
		if err != nil {
			return nil, err
		}
		keys = append(keys, spareKey{made.get("id").Str, made.get("key").Str})
	}
	return keys, nil
}

// useDeletedKeys deletes the keys through another node, and then sends each that was certainly deleted
// to the target, which may still believe that it owns their shards. The function that it returns
// waits for the answers, and checks that none accepted its key.
func (t faultTarget) useDeletedKeys(keys []spareKey) (check func() error) {
	calls := make([]checks.Call, len(keys))
	var deletions, requests sync.WaitGroup
	for n, key := range keys {
		deletions.Go(func() {
			if t.adminRequestTo(t.otherNodes()[0], "DELETE /admin/keys/"+key.id).Outcome != checks.OK {
				calls[n].Outcome = checks.NoReply
				return
			}
			requests.Go(func() {
				calls[n] = t.observe(checks.Call{Name: "a deleted key", Want: checks.HTTP(401)}, func() (string, error) {
					return fetch(client.Endpoint{Addr: t.node.server.Addr, Key: key.secret}, "GET /mcp/health", nil)
				}).Call
			})
		})
	}
	deletions.Wait()
	return func() error {
		requests.Wait()
		return t.countCheck(checks.DeletedKeysRefused, len(calls), checks.Revocation(calls))
	}
}
