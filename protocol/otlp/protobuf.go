package otlp

import "google.golang.org/protobuf/encoding/protowire"

// tag is a field's number and wire type, as protobuf writes them. A field with a known
// number but the wrong type therefore counts as unknown, and is skipped.
type tag uint64

// The wire types, to combine with a number shifted by three.
const (
	varint    = tag(protowire.VarintType)
	fixed64   = tag(protowire.Fixed64Type)
	delimited = tag(protowire.BytesType)
)

// reader iterates over the fields of one protobuf message, without copying them.
type reader struct {
	data      []byte
	from, to  int // Where the current field's payload lies.
	tag       tag
	malformed bool
}

// next moves to the next field. It returns false at the end, or if malformed.
func (r *reader) next() bool {
	rest := r.data[r.to:]
	// Nearly every field is a delimited one with a small number.
	if len(rest) >= 2 && rest[0]&0x87 == byte(delimited) && rest[0] > 7 {
		if head, size := lengthAt(rest); size <= len(rest)-head {
			r.tag, r.from = tag(rest[0]), r.to+head
			r.to = r.from + size
			return true
		}
	}
	return len(rest) > 0 && r.nextSlow(rest)
}

// lengthAt reads the length that follows a field's one-byte tag. head is the size of the
// tag and the length, and size that of the payload. For a length of more than two bytes
// it returns a size that is too large for the field.
func lengthAt(field []byte) (head, size int) {
	switch {
	case field[1] < 0x80:
		return 2, int(field[1])
	case len(field) > 2 && field[2] < 0x80:
		return 3, int(field[1]&0x7f) | int(field[2])<<7
	}
	return 2, len(field)
}

// textAttr returns the key and the text of an attribute that is a short key, then a
// string value, and nothing else. It is the fast path for the most common attributes.
func textAttr(attr []byte) (key, text []byte, ok bool) {
	if len(attr) < 2 || attr[0] != byte(attrKey) || attr[1] >= 0x80 || int(attr[1])+2 > len(attr) {
		return nil, nil, false
	}
	key = attr[2 : 2+attr[1]]
	value, _ := soleField(attr[2+len(key):], attrValue)
	text, ok = soleField(value, valueString)
	return key, text, ok
}

// soleField returns the payload of a message that is one delimited field.
func soleField(message []byte, wanted tag) ([]byte, bool) {
	if len(message) < 2 || message[0] != byte(wanted) {
		return nil, false
	}
	if head, size := lengthAt(message); head+size == len(message) {
		return message[head:], true
	}
	if payload, size := protowire.ConsumeBytes(message[1:]); size == len(message)-1 {
		return payload, true
	}
	return nil, false
}

// nextSlow moves to the next field, of any tag, wire type and length.
func (r *reader) nextSlow(rest []byte) bool {
	number, typ, head := protowire.ConsumeTag(rest)
	if head < 0 {
		r.malformed = true
		return false
	}
	var size, payload int
	if typ == protowire.BytesType {
		var value []byte
		value, size = protowire.ConsumeBytes(rest[head:])
		payload = len(value)
	} else {
		size = protowire.ConsumeFieldValue(number, typ, rest[head:])
		payload = size
	}
	if size < 0 {
		r.malformed = true
		return false
	}
	r.tag = tag(protowire.EncodeTag(number, typ))
	r.to += head + size
	r.from = r.to - payload
	return true
}

func (r *reader) bytes() []byte { return r.data[r.from:r.to] }

func (r *reader) varint() uint64 {
	n, _ := protowire.ConsumeVarint(r.bytes())
	return n
}

func (r *reader) fixed64() uint64 {
	n, _ := protowire.ConsumeFixed64(r.bytes())
	return n
}

// lastField returns the payload of a message's last field with the tag, or nil.
func lastField(message []byte, wanted tag) (payload []byte) {
	for r := (reader{data: message}); r.next(); {
		if r.tag == wanted {
			payload = r.bytes()
		}
	}
	return payload
}

// writer appends protobuf fields to a buffer.
type writer struct{ buf []byte }

func (w *writer) tag(t tag) { w.buf = protowire.AppendVarint(w.buf, uint64(t)) }

func (w *writer) bytes(t tag, payload []byte) {
	w.tag(t)
	w.buf = protowire.AppendBytes(w.buf, payload)
}

func (w *writer) text(t tag, text string) {
	w.tag(t)
	w.buf = protowire.AppendString(w.buf, text)
}

// number writes a varint or fixed64 field, as the tag says.
func (w *writer) number(t tag, n uint64) {
	w.tag(t)
	if t&7 == fixed64 {
		w.buf = protowire.AppendFixed64(w.buf, n)
	} else {
		w.buf = protowire.AppendVarint(w.buf, n)
	}
}

// reservedLengthBytes is the space that open reserves for a length that is not known
// yet.
const reservedLengthBytes = 5

// open starts a delimited field, and returns the offset to pass to close.
func (w *writer) open(t tag) int {
	w.tag(t)
	w.buf = append(w.buf, 0, 0, 0, 0, 0)
	return len(w.buf)
}

// close writes the field's length. A short payload moves up to meet it. A long
// one stays, behind a padded varint, so that it is not moved once for each level.
func (w *writer) close(mark int) {
	size, at := len(w.buf)-mark, mark-reservedLengthBytes
	if size < 1<<14 {
		w.buf = append(protowire.AppendVarint(w.buf[:at], uint64(size)), w.buf[mark:]...)
		return
	}
	for i := range reservedLengthBytes {
		w.buf[at+i] = byte(size>>(7*i)) | 0x80
	}
	w.buf[mark-1] &^= 0x80
}
