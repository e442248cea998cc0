package console

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/callboard/callboard/persistence/directory"
)

func TestSignOutsTakeBoundedMemoryAndStayInForce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, key := newCookieCodec("token"), directory.Digest{Slot: 1}
		signIn := func(key directory.Digest) string {
			time.Sleep(time.Second)
			cookie, _ := all.encode(loginSession{Key: key})
			return cookie
		}
		others := signIn(directory.Digest{Slot: 2})
		var ended []string
		for range 2 * maxRevocations {
			ended = append(ended, signIn(key))
			p, _ := all.decode(ended[len(ended)-1])
			all.revoke(p)
		}
		for n, cookie := range append(ended, others, signIn(key)) {
			if _, ok := all.decode(cookie); ok != (n >= len(ended)) {
				t.Fatalf("pass %d is accepted: %v", n, ok)
			}
		}
		if kept := len(all.revoked[key].latest); kept > maxRevocations {
			t.Errorf("%d sign-outs are kept", kept)
		}
	})
}
