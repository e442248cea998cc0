package cluster

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"sync"
)

var (
	requestCodec = newCodec[request]()
	replyCodec   = newCodec[reply]()
	reportCodec  = newCodec[nodeReport]()
)

// codec turns one type into messages that each stand alone, so that releases which have
// different fields can talk. Describing a type to gob costs far more than a value does,
// so a message is a head that never changes (its length, and the stream of a zero value)
// and then the next value of that stream, and coders that are past a head are used again.
// T must hold no interface, whose types gob would describe later.
type codec[T any] struct {
	encoders sync.Pool
	decoders sync.Map // From a head to a *sync.Pool. There is one for each build that has been heard.
}

type encoder struct {
	*gob.Encoder
	output bytes.Buffer
	head   []byte
}

type decoder struct {
	*gob.Decoder
	input bytes.Reader
}

func newCodec[T any]() *codec[T] {
	return &codec[T]{encoders: sync.Pool{New: func() any {
		e := &encoder{}
		e.Encoder = gob.NewEncoder(&e.output)
		e.write(new(T))
		e.head = append(binary.AppendUvarint(nil, uint64(e.output.Len())), e.output.Bytes()...)
		return e
	}}}
}

func (e *encoder) write(value any) {
	if err := e.Encode(value); err != nil {
		panic(err) // Only a type can fail to encode, and these are fixed.
	}
}

func (c *codec[T]) encode(value *T) []byte {
	e := c.encoders.Get().(*encoder)
	e.output = *bytes.NewBuffer(append(make([]byte, 0, 2*len(e.head)), e.head...))
	e.write(value)
	message := e.output.Bytes()
	e.output = bytes.Buffer{}
	c.encoders.Put(e)
	return message
}

func (c *codec[T]) decode(message []byte, into *T) error {
	length, start := binary.Uvarint(message)
	if start <= 0 || length > uint64(len(message)-start) {
		return errors.New("the message is cut short")
	}
	head, value := message[start:][:length], message[start:][length:]
	var d *decoder
	pool, known := c.decoders.Load(string(head))
	if known {
		d, _ = pool.(*sync.Pool).Get().(*decoder)
	}
	if d == nil {
		d = &decoder{}
		d.Decoder = gob.NewDecoder(&d.input)
		if err := d.read(head, new(T)); err != nil {
			return err
		}
		pool, _ = c.decoders.LoadOrStore(string(head), new(sync.Pool))
	}
	err := d.read(value, into)
	if err == nil {
		pool.(*sync.Pool).Put(d)
	}
	return err
}

func (d *decoder) read(stream []byte, into any) error {
	d.input.Reset(stream)
	defer d.input.Reset(nil)
	return d.Decode(into)
}
