package trace

import (
	"crypto/sha256"
	"math"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
)

// AttachedKey is the attribute that marks a log record which came with no trace id,
// and was given one by its session or prompt id.
const AttachedKey = "callboard.attached"

// CorrelationKey is the hash of a session id or a prompt id. The zero value means none.
type CorrelationKey [16]byte

// IsZero reports whether there is no id.
func (k CorrelationKey) IsZero() bool { return k == CorrelationKey{} }

// Correlation is what matches log records that have no trace id with a trace: the
// session, the prompt and the period of some records. A zero field is unknown.
type Correlation struct {
	Session, Prompt CorrelationKey
	Start, End      wire.Time
}

// HasKey reports whether the session or the prompt is known.
func (c Correlation) HasKey() bool { return !c.Session.IsZero() || !c.Prompt.IsZero() }

// Merge widens the period to cover other's, and takes the ids that c lacks.
func (c *Correlation) Merge(other Correlation) {
	if c.Session.IsZero() {
		c.Session = other.Session
	}
	if c.Prompt.IsZero() {
		c.Prompt = other.Prompt
	}
	if other.Start > 0 && (c.Start == 0 || other.Start < c.Start) {
		c.Start = other.Start
	}
	c.End = max(c.End, other.End)
}

// sessionKeyRanks has every attribute that holds a session id. The highest rank wins.
var sessionKeyRanks = func() map[string]int {
	ranks := map[string]int{"session_id": 3, "conversation_id": 2, "sessionId": 1}
	for key, rules := range keyRules {
		for _, r := range rules {
			if r.field == fieldSession && r.member == "" && r.span == "" {
				ranks[key] = r.rank
			}
		}
	}
	ranks["session.id"] = math.MaxInt // The one that spans and logs are most likely to share.
	return ranks
}()

func isPromptKey(key string) bool { return key == "prompt.id" || key == "prompt_id" }

// IsCorrelationKey reports whether an attribute holds a session id or a prompt id.
func IsCorrelationKey(key string) bool {
	return (strings.HasSuffix(key, "id") || strings.HasSuffix(key, "Id")) && (isPromptKey(key) || sessionKeyRanks[key] > 0)
}

// CorrelationIDs collects the session id and the prompt id from attributes. Between two
// values of one key, the first wins. The zero value is ready to use.
type CorrelationIDs struct {
	session, prompt string
	sessionRank     int
}

// Add reads one attribute, and ignores it if it holds neither id.
func (c *CorrelationIDs) Add(attr Attr) {
	if !IsCorrelationKey(attr.Key) {
		return
	}
	switch id, rank := attr.Value.Text(), sessionKeyRanks[attr.Key]; {
	case id == "":
	case rank > c.sessionRank:
		c.session, c.sessionRank = id, rank
	case isPromptKey(attr.Key) && c.prompt == "":
		c.prompt = id
	}
}

// Correlation returns the hashes of the ids, with no period.
func (c *CorrelationIDs) Correlation() Correlation {
	return Correlation{Session: hashID("session ", c.session), Prompt: hashID("prompt ", c.prompt)}
}

func hashID(kind, id string) CorrelationKey {
	if id == "" {
		return CorrelationKey{}
	}
	sum := sha256.Sum256([]byte(kind + id))
	return CorrelationKey(sum[:])
}

// logIDs reads the ids of a log record and of its resource.
func (r *Record) logIDs() (ids CorrelationIDs) {
	for _, attr := range r.Log.Attrs {
		ids.Add(attr)
	}
	if r.Source != nil {
		for _, attr := range r.Source.Resource {
			ids.Add(attr)
		}
	}
	return ids
}

// LogCorrelation returns the session, the prompt and the period of a log record that
// came with no trace id. End is its time. So is Start, but only if the record can start
// a trace: it is a prompt, or has a prompt id.
func (r *Record) LogCorrelation() Correlation {
	ids := r.logIDs()
	c := ids.Correlation()
	c.End = r.Log.Time
	if !c.Prompt.IsZero() || r.IsPrompt() {
		c.Start = r.Log.Time
	}
	return c
}

// IsAttached reports whether the record is a log record that came with no trace id.
func (r *Record) IsAttached() bool {
	if r.Log == nil || len(r.Log.Attrs) == 0 {
		return false
	}
	return r.Log.Attrs[len(r.Log.Attrs)-1].Key == AttachedKey
}

// MarkAttached makes IsAttached true for a log record, and gives it a time if it has none.
func (r *Record) MarkAttached(now wire.Time) {
	r.Log.Attrs = append(r.Log.Attrs, Attr{AttachedKey, Bool(true)})
	r.Log.Time = r.Log.eventTime()
	if r.Log.Time <= 0 {
		r.Log.Time = now
	}
}
