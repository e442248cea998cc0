package bus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/nats-io/nats.go"
)

// Each byte of the input is a fragment: its number in the low bits, and whether it is
// the last or cut short in the high ones. A fragment's text is its number.
func FuzzAReplyThatLostAFragmentIsNeverWhole(f *testing.F) {
	const last, cut = 0x80, 0x40
	for _, seed := range [][]byte{{last}, {0, 1, last | 2}, {0, last | 2}, {1, last | 2}, {0, 0, last | 1}, {0, cut}} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fragments []byte) {
		synctest.Test(t, func(t *testing.T) {
			call := &Call{Done: make(chan struct{})}
			e := &Endpoint{partial: map[string]*partialMessage{}, calls: map[string]*Call{"inbox": call}}
			for _, fragment := range fragments {
				number := fragment & 7
				data := append(binary.BigEndian.AppendUint32(nil, uint32(number)), fragment/last, number)
				if fragment&cut != 0 {
					data = data[:number%fragmentHeaderSize]
				}
				if e.onReply(&nats.Msg{Subject: "inbox", Data: data}); len(e.calls) > 0 {
					continue
				}
				whole := fragment&last != 0 && bytes.Equal(call.Reply, []byte{0, 1, 2, 3, 4, 5, 6, 7}[:number+1])
				if !whole && (fragment&cut == 0 || !errors.Is(call.Err, ErrUndelivered)) {
					t.Errorf("got %v, %v", call.Reply, call.Err)
				}
				return
			}
		})
	})
}
