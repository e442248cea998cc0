package nested

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/wire"
)

// A node is a span that has no ids yet. Its Start and End are zero unless they were given.
type node struct {
	trace.Record
	duration time.Duration // Negative unless it was given.
	logs     []trace.Log
	children []*node
}

const kindKey = "neatlogs.span.kind"

// shortcuts are the fields that stand for an attribute.
var shortcuts = [...]struct{ name, key string }{
	{"kind", kindKey},
	{"input", "neatlogs.input.value"},
	{"output", "neatlogs.output.value"},
	{"model", "neatlogs.llm.model_name"},
	{"query", "neatlogs.retriever.query"},
	{"documents", "neatlogs.retriever.documents"},
	{"tool_name", "neatlogs.tool.name"},
	{"metadata", "neatlogs.metadata"},
	{"sessionId", "neatlogs.session.id"},
	{"endUserId", "neatlogs.end_user.id"},
	{"endUserMetadata", "neatlogs.end_user.metadata"},
}

// tokenNames maps each name of a token count, ours or a provider's, to the end of its
// attribute's key.
var tokenNames = map[string]string{
	"prompt": "prompt", "input": "prompt", "completion": "completion", "output": "completion", "total": "total",
	"cacheread": "cache_read", "cachewrite": "cache_write", "reasoning": "reasoning",
}

var plainTokenName = strings.NewReplacer("_", "", "tokens", "")

// interpret fills in the node's name, kind, attributes, times, logs and status from its
// fields.
func (n *node) interpret(given fields, isRoot bool) (err error) {
	if given.has("resourceSpans") {
		return errors.New("it is OTLP, which goes to /v1/traces")
	}
	if attributes := given["attributes"]; !isBlank(attributes) {
		text := wire.TextOf(attributes)
		if !strings.HasPrefix(text, "{") && text != "[]" {
			return errors.New(`"attributes" must be an object`)
		}
		n.Attrs = trace.ParseAttrs([]byte(text))
	}
	if !given.has("output") && given.has("documents") {
		given["output"] = given["documents"]
	}
	for _, shortcut := range shortcuts {
		if text := wire.TextOf(given[shortcut.name]); text != "" {
			n.setDefault(shortcut.key, trace.String(text))
		}
	}
	if err := cmp.Or(n.readTokens(given["tokens"]), n.readTimes(given), n.readLogs(given["logs"])); err != nil {
		return err
	}
	kind := trace.KindOf(n.Record)
	if kind == trace.Unknown {
		kind = inferKind(given, isRoot, len(n.children) > 0)
		n.Attrs = slices.DeleteFunc(n.Attrs, func(a trace.Attr) bool { return a.Key == kindKey })
		n.setDefault(kindKey, trace.String(string(kind)))
	}
	n.Name = cmp.Or(wire.TextOf(given["name"]), wire.TextOf(given["tool_name"]), wire.TextOf(given["model"]))
	if n.Name == "" {
		if isRoot {
			return errors.New(`it needs a "name"`)
		}
		n.Name = strings.ToLower(string(kind))
	}
	n.readEvaluation(given, kind)
	n.readStatus(given)
	return nil
}

// setDefault adds an attribute, unless the sender has given it explicitly.
func (n *node) setDefault(key string, value trace.Value) {
	if _, explicit := n.Attrs.Get(key); !explicit {
		n.Attrs = append(n.Attrs, trace.Attr{Key: key, Value: value})
	}
}

// inferKind guesses the kind of a span that declares none from the fields that it has.
func inferKind(given fields, isRoot, hasChildren bool) trace.Kind {
	switch {
	case given.has("model"), given.has("tokens") && !hasChildren:
		return trace.LLM
	case given.has("query", "documents"):
		return trace.Retriever
	case given.has("passed"):
		return trace.Guardrail
	case given.has("score"):
		return trace.Evaluator
	case isRoot:
		return trace.Workflow
	case hasChildren:
		return trace.Chain
	}
	return trace.Task
}

// readTokens reads an object of counts, or a total alone.
func (n *node) readTokens(tokens gjson.Result) error {
	counts := map[string]gjson.Result{}
	if !tokens.IsObject() {
		counts["total"] = tokens
	}
	for key, value := range tokens.ForEach {
		if name := tokenNames[plainTokenName.Replace(strings.ToLower(key.Str))]; name != "" {
			counts[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if isBlank(counts[name]) {
			continue
		}
		count, err := amountOf("tokens."+name, counts[name])
		if err != nil {
			return err
		}
		n.setDefault("neatlogs.llm.token_count."+name, trace.Int(int64(count)))
	}
	return nil
}

func (n *node) readTimes(given fields) error {
	var errs [3]error
	n.Start, errs[0] = timeOf("start", given["start"])
	n.End, errs[1] = timeOf("end", given["end"])
	n.duration, errs[2] = durationOf("duration_ms", given["duration_ms"])
	return cmp.Or(errs[:]...)
}

// readLogs reads a list of {level, message, timestamp} or of messages, or one alone.
func (n *node) readLogs(logs gjson.Result) error {
	for index, entry := range logs.Array() {
		log, message := trace.Log{Severity: strings.ToUpper(wire.TextOf(entry.Get("level")))}, entry
		if stated := entry.Get("message"); stated.Exists() {
			message = stated
		}
		var err error
		log.Time, err = timeOf(fmt.Sprintf("logs[%d].timestamp", index), entry.Get("timestamp"))
		if err != nil {
			return err
		}
		if text := wire.TextOf(message); text != "" {
			log.Body = trace.String(text)
			n.logs = append(n.logs, log)
		}
	}
	return nil
}

// readEvaluation copies the passed and score fields to an evaluator's or a guardrail's
// attributes.
func (n *node) readEvaluation(given fields, kind trace.Kind) {
	prefix := "neatlogs.guardrail."
	if kind == trace.Evaluator {
		prefix = "neatlogs.evaluator."
	}
	for _, name := range [...]string{"passed", "score"} {
		if given.has(name) {
			n.setDefault(prefix+name, trace.ValueOf(given[name].Value()))
		}
	}
}

var statuses = map[string]trace.Status{
	"ok": trace.StatusOK, "success": trace.StatusOK, "succeeded": trace.StatusOK, "completed": trace.StatusOK, "1": trace.StatusOK,
	"error": trace.StatusError, "failed": trace.StatusError, "failure": trace.StatusError, "fail": trace.StatusError, "2": trace.StatusError,
}

// readStatus sets the span's status from its status and error fields. An error may be a
// message, an object that has one, or true.
func (n *node) readStatus(given fields) {
	n.Status = statuses[strings.TrimPrefix(strings.ToLower(strings.TrimSpace(wire.TextOf(given["status"]))), "status_code_")]
	failure := given["error"]
	if isBlank(failure) || failure.Type == gjson.False {
		return
	}
	n.Status = trace.StatusError
	if failure.Type == gjson.True {
		return
	}
	n.StatusMessage = wire.TextOf(failure)
	if failure.IsObject() && failure.Get("message").Exists() {
		n.setDefault("neatlogs.error", trace.String(n.StatusMessage))
		n.StatusMessage = wire.TextOf(failure.Get("message"))
	}
}
