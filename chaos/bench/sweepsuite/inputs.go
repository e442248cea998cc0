package sweepsuite

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/callboard/callboard/chaos/workload"
	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

const (
	// commonWord ends the input of every span.
	commonWord = "invoice"
	inputKey   = "input.value"
	// One trace in so many fails, the first included.
	failEvery = 20
	// itemKey is a custom attribute of every span, with one of so many values.
	itemKey, items = "app.item", 10_000
	// The traces are dealt to a fixed number of conversations and users, so each of those grows with the project.
	conversations, users = 4, 50
)

// An input is a shape of data. Its sizes are those of the small project.
type input struct {
	name, title string
	// With more than one tenant, it is their number that grows, and not their spans.
	tenants, spans int
	// perTrace and perRequest are spans.
	perTrace, perRequest int
	text                 func(*rand.Rand) string
	// members is the number in each organization.
	members int
}

var inputs = []input{
	{"tiny", "tiny spans", 1, 6000, 2, 100, prose(0), 0},
	{"huge", "huge spans", 1, 25, 1, 2, prose(256 << 10), 0},
	{"long", "one long trace", 1, 3000, math.MaxInt, 100, prose(200), 0},
	{"unique", "no repeats", 1, 1000, 4, 100, randomWords(150), 0},
	{"tenants", "many tenants", 50, 40, 4, 20, prose(200), 0},
	{"members", "many members", 1, 40, 4, 20, prose(200), 200},
}

// sampleText is a few megabytes of words that are drawn by Zipf's law.
var sampleText = sync.OnceValue(func() string {
	var text strings.Builder
	for n, generator := 0, workload.NewGenerator(1, 0); text.Len() < 4<<20; n++ {
		text.WriteString(generator.Conversation(n).Text() + ". ")
	}
	return text.String()
})

func prose(bytes int) func(*rand.Rand) string {
	return func(rng *rand.Rand) string { return sampleText()[rng.IntN(len(sampleText())-bytes):][:bytes] }
}

func randomWords(words int) func(*rand.Rand) string {
	return func(rng *rand.Rand) string {
		var text []byte
		for range words {
			text = append(strconv.AppendUint(text, rng.Uint64()>>12, 36), ' ')
		}
		return string(text)
	}
}

var source = &trace.Source{Resource: trace.Attrs{text("service.name", "sweep")}}

func text(key, value string) trace.Attr { return trace.Attr{Key: key, Value: trace.String(value)} }

func traceID(number int) (id trace.ID) {
	rng := rand.NewPCG(1, uint64(number))
	binary.BigEndian.PutUint64(id[:], rng.Uint64())
	binary.BigEndian.PutUint64(id[8:], rng.Uint64())
	return id
}

func sessionID(number int) string { return "conversation " + strconv.Itoa(number%conversations) }

func spanID(position int) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(position+1))
	return id
}

// span returns the span at a position in a trace. Trace 0 is the newest, so the tool script reads that
// one.
func (in input) span(end wire.Time, number, position int) trace.Record {
	rng := rand.New(rand.NewPCG(uint64(number), uint64(position)))
	start := end.Add(-time.Hour - time.Duration(max(number, -number))*time.Second + time.Duration(position)*time.Millisecond)
	span := trace.Record{
		TraceID: traceID(number), ID: spanID(position), Name: "run", Source: source,
		Start: start, End: start.Add(time.Duration(1+rng.IntN(900)) * time.Millisecond),
		Attrs: trace.Attrs{text(inputKey, in.text(rng)+" "+commonWord), text(itemKey, "item "+strconv.Itoa(rng.IntN(items)))},
	}
	if position == 0 {
		span.Attrs = append(span.Attrs, text("session.id", sessionID(number)), text("user.id", "user "+strconv.Itoa(rng.IntN(users))))
	}
	switch {
	case position > 0:
		span.Name, span.Parent = "step "+strconv.Itoa(rng.IntN(50)), spanID(rng.IntN(position))
		span.Attrs = append(span.Attrs, text("openinference.span.kind", []string{"LLM", "TOOL", "CHAIN"}[rng.IntN(3)]))
	case number%failEvery == 0:
		span.Status, span.StatusMessage = trace.StatusError, "the request timed out"
	}
	return span
}
