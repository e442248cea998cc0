package trace

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
)

// ID identifies a trace. The zero value means none.
type ID [16]byte

// SpanID identifies a span within its trace. The zero value means none.
type SpanID [8]byte

// NewID returns a random trace id.
func NewID() (id ID) {
	rand.Read(id[:])
	return id
}

// NewSpanID returns a random span id.
func NewSpanID() (id SpanID) {
	rand.Read(id[:])
	return id
}

// ParseID reads 32 hex digits of either case.
func ParseID(text string) (ID, bool) {
	var id ID
	ok := parseHex(id[:], text)
	return id, ok
}

// ParseSpanID reads 16 hex digits of either case.
func ParseSpanID(text string) (SpanID, bool) {
	var id SpanID
	ok := parseHex(id[:], text)
	return id, ok
}

// parseHex fills id, or leaves it zero.
func parseHex(id []byte, text string) bool {
	if len(text) != 2*len(id) {
		return false
	}
	_, err := hex.Decode(id, []byte(text))
	if err != nil {
		clear(id)
	}
	return err == nil
}

// String returns lower-case hex.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns lower-case hex.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads the id as ParseID does.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, ok := ParseID(string(text))
	if !ok {
		return errors.New("a trace id is 32 hex digits")
	}
	*id = parsed
	return nil
}

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id == ID{} }

// String returns lower-case hex.
func (id SpanID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText returns lower-case hex.
func (id SpanID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// IsZero reports whether the id is unset.
func (id SpanID) IsZero() bool { return id == SpanID{} }
