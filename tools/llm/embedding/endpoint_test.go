package embedding_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools/llm/embedding"
	"github.com/callboard/callboard/tools/toolstest"
	"github.com/callboard/callboard/tools/workspace"
)

func serve(t *testing.T, name string, handler http.HandlerFunc) embedding.Embedder {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	embedder, err := embedding.NewEndpoint(server.URL+"/v1", name, "")
	if err != nil {
		t.Fatal(err)
	}
	return embedder
}

// rejectingEndpoint thinks that "zorp" and "blick" mean the same. It answers in reverse
// order, and refuses large batches, long or blank texts and the word "poison".
func rejectingEndpoint(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Input []string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Model != "picky" || slices.Contains(request.Input, "") {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	var data []map[string]any
	for n, text := range slices.Backward(request.Input) {
		vector := []float64{0, -0.02}
		switch {
		case len(request.Input) > 3 || len(text) > 300:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		case strings.Contains(text, "poison"):
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		case strings.Contains(text, "zorp") || strings.Contains(text, "blick"):
			vector = []float64{3, 0}
		}
		data = append(data, map[string]any{"index": n, "embedding": vector})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
}

func TestARefusedTextDoesNotBlockTheOthers(t *testing.T) {
	e := serve(t, "picky", rejectingEndpoint)
	got, err := e.Embed(t.Context(), []string{"zorp", "plain", "", strings.Repeat("poison ", 99), "blick" + strings.Repeat("é", 900), "plain", "zorp"})
	zorp, plain := index.Vector{127, 0}, index.Vector{0, 256 - 127}
	if want := []index.Vector{zorp, plain, {}, {}, zorp, plain, zorp}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAnEndpointThatRefusesEverythingIsAnError(t *testing.T) {
	var requests atomic.Int64
	e := serve(t, "misspelt", func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		rejectingEndpoint(w, r)
	})
	if got, err := e.Embed(t.Context(), []string{"", " "}); err != nil || len(got) != 2 || requests.Load() != 0 {
		t.Errorf("blank texts: %v, %v after %d requests", got, err, requests.Load())
	}
	_, err := e.Embed(t.Context(), slices.Repeat([]string{"text"}, 64))
	if err == nil || !strings.Contains(fault.Public(err).Message, "400") || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestNonsenseIsRefusedAndPinsNothing(t *testing.T) {
	replies := make(chan string, 1)
	e := serve(t, "any", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, <-replies) })
	embed := func(first, rest string) error {
		replies <- `{"data":[{"index":0,"embedding":` + first + `}` + rest + `]}`
		_, err := e.Embed(t.Context(), []string{"a", "b"})
		return err
	}
	const second = `,{"index":1,"embedding":[1,2]}`
	for _, reply := range [][2]string{
		{"[1,2]", ""}, {"[1,2]", second + second}, {"[1,2]", `,{"index":0,"embedding":[1,2]}`}, {"[1,2]", `,{"index":2,"embedding":[1,2]}`},
		{"[]", second}, {"null", second}, {"[0,0]", second}, {"[1,2,3]", second}, {"[NaN,1]", second}, {"[1e99,1]", second}, {`"AAAA"`, second},
	} {
		if err := embed(reply[0], reply[1]); err == nil || fault.Public(err).Code != fault.Unavailable || e.Space().Dimensions != 0 {
			t.Errorf("%q: got %v, and %d dimensions", reply, err, e.Space().Dimensions)
		}
	}
	for _, rest := range []string{second, `,{"embedding":[1,2]}`} {
		if err := embed("[1,2]", rest); err != nil {
			t.Fatal(err)
		}
	}
	if err := embed("[1]", `,{"index":1,"embedding":[1]}`); err == nil || e.Space().Dimensions != 2 {
		t.Errorf("after a change of length: %v, and %d dimensions", err, e.Space().Dimensions)
	}
}

func TestAChangeOfEmbedderEmbedsAgain(t *testing.T) {
	p := toolstest.New(t)
	zorp, refund := toolstest.Trace(span{Input: "zorp"}), toolstest.Trace(span{Input: "refund my payment"})
	p.Send(zorp, refund, toolstest.Trace(span{Input: "poison"}))
	restartWith := func(embedder embedding.Embedder) {
		config := p.Config
		config.Embedder = embedder
		p.Services = workspace.NewServices(config)
		p.Reopen()
	}
	finds := func(query, want string) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
			if reply := p.Call("search_traces", toolstest.Args{"query": query, "mode": "semantic"}); reply.Get("index_complete").Bool() {
				toolstest.Has(t, reply, toolstest.Args{"results.0.trace_id": want})
				return
			}
		}
		t.Fatal("some traces never got a vector")
	}
	finds("money back", toolstest.ID(refund))
	restartWith(serve(t, "picky", rejectingEndpoint))
	finds("blick", toolstest.ID(zorp))
	restartWith(embedding.BuiltIn())
	finds("money back", toolstest.ID(refund))
}
