package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deep the JSON of a request may nest.
const MaxDepth = 256

// Errors that complete a sentence about a body.
var (
	errTooDeep   = fmt.Errorf("it nests more than %d levels deep", MaxDepth)
	errNotObject = errors.New("it must be one JSON object")
)

// Valid reports whether text is JSON.
func Valid(text []byte) bool { return Raw(text).IsValid(options) }

// TooDeep reports whether text nests past MaxDepth before it ends or stops being JSON.
func TooDeep(text string) bool {
	if len(text) <= MaxDepth || strings.Count(text, "{")+strings.Count(text, "[") <= MaxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text), options)
	for decoder.StackDepth() <= MaxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// ReadObject calls read with a decoder for body, and fails unless body holds exactly one
// JSON object. read must consume that object. A byte order mark is skipped.
func ReadObject(body []byte, read func(*jsontext.Decoder) error) error {
	in := jsontext.NewDecoder(bytes.NewBuffer(TrimBOM(body)), options)
	if in.PeekKind() != '{' {
		return errNotObject
	}
	if err := read(in); err != nil {
		// The library's own message quotes the path, which may be huge.
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
		}
		return err
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the first JSON object")
	}
	return nil
}

// TrimBOM removes the byte order mark that some editors put before a text.
func TrimBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }

// CheckObject returns an error unless body is one JSON object that nests no deeper than
// MaxDepth.
func CheckObject(body []byte) error { return ReadObject(body, SkipValue) }

// SkipToken discards the next token. It fails if that nests deeper than MaxDepth.
func SkipToken(in *jsontext.Decoder) error {
	if _, err := in.ReadToken(); err != nil {
		return err
	}
	if in.StackDepth() > MaxDepth {
		return errTooDeep
	}
	return nil
}

// SkipValue discards the next value. It fails if that nests deeper than MaxDepth.
func SkipValue(in *jsontext.Decoder) error {
	for depth := in.StackDepth(); ; {
		if err := SkipToken(in); err != nil || in.StackDepth() <= depth {
			return err
		}
	}
}

// ForEachItem reads the next object or array, whose closing delimiter is end. It calls
// item for each member or element, which item must consume.
func ForEachItem(in *jsontext.Decoder, end jsontext.Kind, item func() error) error {
	err := SkipToken(in)
	for err == nil && in.PeekKind() != end {
		err = item()
	}
	if err != nil {
		return err
	}
	return SkipToken(in)
}
