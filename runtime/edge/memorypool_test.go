package edge

import (
	"bytes"
	"errors"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

func TestAGreedyTenantLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newMemoryPool(16 * minBuffer)
		fill := func(tenant ident.Slot) (leases []*reservation) {
			for {
				l := &reservation{pool: p, tenant: tenant}
				if _, err := l.newBuffer(minBuffer); err != nil {
					return leases
				}
				leases = append(leases, l)
			}
		}
		started := time.Now()
		first, second := fill(1), fill(2)
		if len(first) != 8 || len(second) != 4 || time.Since(started) != 2*memoryWaitTimeout {
			t.Fatalf("two tenants took %d and %d of 16 in %v", len(first), len(second), time.Since(started))
		}

		time.AfterFunc(time.Second, second[0].release)
		if waited := fill(2); len(waited) != 1 {
			t.Errorf("%d requests took the place of the one that ended", len(waited))
		}
	})
}

func TestReadDeclaredGivesTheBodyOrRefusesItAndLeaksNothing(t *testing.T) {
	const most, size = 4 * minBuffer, 8 * minBuffer
	p := newMemoryPool(size)
	rapid.Check(t, func(t *rapid.T) {
		length := max(rapid.IntRange(0, 5).Draw(t, "buffers")*minBuffer+rapid.IntRange(-2, 2).Draw(t, "extra"), 0)
		body := bytes.Repeat([]byte("abcdefg"), length)[:length]
		memory := reservation{pool: p}
		got, err := readLimited(iotest.HalfReader(bytes.NewReader(body)), &memory, rapid.SampledFrom([]int{-1, len(body)}).Draw(t, "declared"), most)
		if refusal, ok := errors.AsType[*fault.Error](err); (ok && refusal.Reason == fault.TooLarge) != (length > most) {
			t.Fatalf("a body of %d bytes gave %v", length, err)
		}
		if length <= most && !bytes.Equal(got, body) {
			t.Fatalf("a body of %d bytes changed", length)
		}
		if memory.release(); p.free != size || len(p.held) != 0 {
			t.Fatalf("%d of %d bytes are free", p.free, size)
		}
	})
}
