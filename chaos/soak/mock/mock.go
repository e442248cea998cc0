// Package mock is an OpenAI-compatible model and embeddings endpoint on loopback
// that misbehaves on demand. Of the project it imports only protocol.
package mock

import (
	"bytes"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

// A Mode is how a backend answers: correctly, never, with status 500, or with an invalid body.
type Mode int

// The modes of a backend.
const (
	Healthy Mode = iota
	Hanging
	Failing
	Malformed
)

const dimensions = 16

// malformedReplies are the bodies of the Malformed mode. None holds a usable vector, because a server
// keeps to the length of the first vector that it gets.
var malformedReplies = []string{
	`<html>Bad gateway`, `{}`, `null`, `{"data":"none","choices":7}`, `{"data":[{"index":0,"embedding":[1,`,
	`{"data":[{"index":-4,"embedding":[1]}],"choices":[{"message":{"content":"Bananas."}}]}`,
	`{"data":[{"index":0,"embedding":[0,0]}],"choices":[{"message":{"content":"{\"answer\":[],\"score\":\"\\ud800\"}"}}]}`,
}

// A Backend is a mock HTTP endpoint whose Mode can be changed while it runs. It is safe for concurrent
// use.
type Backend struct {
	server *httptest.Server

	mu       sync.Mutex
	mode     Mode
	requests int
	// Requests that contain word are answered in wordMode, and failures counts those that failed.
	word     []byte
	wordMode Mode
	failures int
}

// Model starts a backend that answers no to every question. The caller must Close it.
func Model() *Backend {
	return start(func([]byte) any {
		verdict := map[string]string{"content": `{"explanation":"Nothing of the kind.","answer":"no","score":0}`}
		return map[string]any{"choices": []any{map[string]any{"message": verdict}}}
	})
}

// Embeddings starts a backend that hashes words into vectors. The caller must Close it.
func Embeddings() *Backend {
	return start(func(request []byte) any {
		var data []any
		for n, text := range gjson.GetBytes(request, "input").Array() {
			vector := [dimensions]int{1}
			for word := range strings.FieldsSeq(text.Str) {
				vector[crc32.ChecksumIEEE([]byte(word))%dimensions]++
			}
			data = append(data, map[string]any{"index": n, "embedding": vector})
		}
		return map[string]any{"data": data}
	})
}

// start serves a backend whose healthy reply is the JSON of what answer returns.
func start(answer func(request []byte) any) *Backend {
	b := &Backend{}
	b.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		mode, sequence := b.recordRequest(request)
		for ; mode == Hanging && r.Context().Err() == nil; mode, sequence = b.recordRequest(request) {
			time.Sleep(50 * time.Millisecond)
		}
		// Idle connections would count among the server's descriptors.
		w.Header().Set("Connection", "close")
		reply, err := wire.Marshal(answer(request))
		if mode == Failing || err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		if mode == Malformed {
			reply = []byte(malformedReplies[sequence%len(malformedReplies)])
		}
		_, _ = w.Write(reply) // The caller may have been killed.
	}))
	return b
}

// recordRequest counts a request, and returns the mode in which to answer it and its sequence number.
func (b *Backend) recordRequest(request []byte) (mode Mode, sequence int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
	if b.word == nil || !bytes.Contains(request, b.word) {
		return b.mode, b.requests
	}
	if b.wordMode == Failing {
		b.failures++
	}
	return b.wordMode, b.requests
}

// URL is the base URL to give a server.
func (b *Backend) URL() string { return b.server.URL + "/v1" }

// SetMode changes how the backend answers. It also applies to requests that are hanging.
func (b *Backend) SetMode(mode Mode) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.mode = mode
}

// SetModeFor overrides the mode for requests that contain a word. It replaces any earlier override.
func (b *Backend) SetModeFor(word string, mode Mode) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.word, b.wordMode, b.failures = []byte(word), mode, 0
}

// Failures counts the requests with the word that have failed since SetModeFor.
func (b *Backend) Failures() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.failures
}

// Close ends the hanging requests and stops listening.
func (b *Backend) Close() {
	b.server.CloseClientConnections()
	b.server.Close()
}
