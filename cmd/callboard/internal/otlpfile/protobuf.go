package otlpfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/callboard/callboard/protocol/otlp"
)

var errMalformed = errors.New("a field is malformed")

// protobufReader reads records from OTLP protobuf.
type protobufReader struct {
	*reader
	in     *bufio.Reader
	offset uint64
}

// readProtobuf reads up to the first error, after which nothing marks the next record.
// Requests that follow each other read as one.
func (r *reader) readProtobuf(in *bufio.Reader) {
	p := protobufReader{reader: r, in: in}
	for {
		_, err := in.Peek(1)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			err = p.field(math.MaxInt64, func(number protowire.Number, size uint64) error {
				if number != otlp.RequestResourcesField {
					return errMalformed
				}
				return p.member(resourceLevel, size)
			})
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("it is cut short")
		}
		if err != nil {
			if r.callbackErr == nil {
				r.onError(otlp.Protobuf, r.position+1, fmt.Errorf("the protobuf cannot be read from here on: %w", err))
			}
			return
		}
	}
}

// member reads a group of a level, or below the last level a record.
func (p *protobufReader) member(level int, size uint64) error {
	if level == levels {
		data, err := p.bytes(size)
		if err != nil {
			return err
		}
		p.position++
		return p.add(Record{Signal: otlp.SignalOf(data), Encoding: otlp.Protobuf, Data: data, Position: p.position})
	}
	read := func(number protowire.Number, size uint64) error {
		if number == otlp.GroupMembersField {
			return p.member(level+1, size)
		}
		data, err := p.bytes(size)
		if err != nil || number != otlp.GroupHeaderField {
			return err
		}
		return p.resolveHeader(level, data)
	}
	return p.group(level, func() (err error) {
		for end := p.offset + size; err == nil && p.offset < end; {
			err = p.field(end, read)
		}
		return err
	})
}

// field reads a field's tag and length, and calls read to consume its payload. Above the
// records, every field of OTLP is length-delimited.
func (p *protobufReader) field(end uint64, read func(number protowire.Number, size uint64) error) error {
	tag, tagErr := binary.ReadUvarint(p)
	size, sizeErr := binary.ReadUvarint(p)
	if err := cmp.Or(tagErr, sizeErr); err != nil {
		return err
	}
	number, kind := protowire.DecodeTag(tag)
	if kind != protowire.BytesType || p.offset > end || size > end-p.offset {
		return errMalformed
	}
	return read(number, size)
}

// ReadByte implements io.ByteReader.
func (p *protobufReader) ReadByte() (byte, error) {
	p.offset++
	return p.in.ReadByte()
}

func (p *protobufReader) bytes(size uint64) ([]byte, error) {
	if size > maxValue {
		return nil, errTooLarge
	}
	data := make([]byte, size)
	p.offset += size
	_, err := io.ReadFull(p.in, data)
	return data, err
}
