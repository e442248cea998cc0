package cluster

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// Nodes send each other a request, a reply or a nodeReport as a CBOR map whose keys are
// the numbers in the fields' tags. A node skips the keys that it does not know, so a release
// may add a field under a new number. A number is never reused, and any other change of
// a message needs a new protocol version in package bus.

// decoder accepts whatever encode writes: a client's header need not be UTF-8, and a page
// of a shard can have very many records.
var decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32}.DecMode() // The options are constant and valid.

// encode returns the bytes of a message.
func encode(message any) []byte {
	data, err := cbor.Marshal(message)
	if err != nil {
		panic(err) // Only a type can fail to encode, and these are fixed.
	}
	return data
}

// decode reads a message, which keeps no reference to data.
func decode(data []byte, message any) error { return decoder.Unmarshal(data, message) }
