package persistence

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/callboard/callboard/protocol/ident"
)

func FuzzDecodedRangesStayInTheirTenant(f *testing.F) {
	tenant := ident.Root(9)
	ranges := []Range{TraceHeaders.Key(tenant, []byte{1, 0xff}).Range(), {Segments.Key(tenant, Number(2)), Segments.Key(tenant, Number(7))}}
	value := EncodeRanges(ranges)
	if got, exact := DecodeRanges(tenant, value); !exact || !reflect.DeepEqual(got, ranges) {
		f.Fatalf("got %x, want %x", got, ranges)
	}
	for n := range value {
		f.Add(value[:n])
	}
	f.Add([]byte{1, 0xff, 0})
	all := TenantKey(tenant).Range()
	f.Fuzz(func(t *testing.T, value []byte) {
		ranges, exact := DecodeRanges(tenant, value)
		if !exact && !reflect.DeepEqual(ranges, []Range{all}) {
			t.Errorf("a malformed value stands for %x", ranges)
		}
		for _, r := range ranges {
			if bytes.Compare(r.First, all.First) < 0 || bytes.Compare(r.First, r.End) >= 0 || bytes.Compare(r.End, all.End) > 0 {
				t.Errorf("got %x", r)
			}
		}
	})
}
