// Package outbox stores the events that alerts have yet to be sent, the results of recent
// deliveries, and the state of monitors. An event is stored in the commit that causes it, as in
// the transactional outbox pattern. It imports persistence, directory and protocol.
package outbox

import (
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Message is an event for one alert.
type Message struct {
	// ID is the same in every attempt, so that a receiver can tell a repeat.
	ID    ident.ID        `json:"id"`
	Alert ident.ID        `json:"alert"`
	Type  directory.Event `json:"type"`
	// At is when the event occurred, in Unix nanoseconds.
	At   int64 `json:"at,string"`
	Data Data  `json:"data"`
	// Attempts counts the failed deliveries, and RetryAt is when the next is due.
	Attempts int       `json:"attempts,omitzero"`
	RetryAt  wire.Time `json:"retry_at,omitzero"`
}

// Data describes an event, as a webhook's body has it. It holds no quotation from a trace.
type Data struct {
	Project ident.ID `json:"project_id"`
	Title   string   `json:"title"`
	// URL is the console's page for the event, or null if the server does not know its address.
	URL *string `json:"url"`
	*Fix
	*Reading
}

// Fix is the part of Data that only the events of fixes have.
type Fix struct {
	ID       ident.ID `json:"triage_id"`
	Severity string   `json:"severity"`
	Workflow string   `json:"workflow_name"`
}

// Reading is the part of Data that only the events of monitors have.
type Reading struct {
	Alert   ident.ID           `json:"alert_id"`
	Measure string             `json:"measure"`
	Window  directory.Duration `json:"window"`
	// Value is null if the window has nothing to measure.
	Value *float64 `json:"value"`
	Above *float64 `json:"above,omitzero"`
	Below *float64 `json:"below,omitzero"`
}

// NewMessage returns a message for an event that occurs now.
func NewMessage(alert *directory.Alert, event directory.Event, data Data) *Message {
	data.Project = alert.Project
	return &Message{ID: ident.New(alert.ID.Slot()), Alert: alert.ID, Type: event, At: int64(wire.Now()), Data: data}
}

func (m *Message) key() persistence.Key {
	return persistence.Outbox.Key(m.Data.Project, m.Alert[:], persistence.Number(uint64(m.At)), m.ID[:])
}

// Put stores the message.
func (m *Message) Put(b *persistence.Batch) { b.Put(m.key(), m) }

// Delete removes the message.
func (m *Message) Delete(b *persistence.Batch) { b.Delete(m.key()) }

// Waiting returns a project's messages by their alerts, each list oldest first.
func Waiting(r persistence.Reader, project ident.ID) (map[ident.ID][]*Message, error) {
	all, err := persistence.LoadAll[*Message](r, persistence.Outbox.Key(project))
	byAlert := map[ident.ID][]*Message{}
	for n := 0; n < len(all) && err == nil; n++ {
		byAlert[all[n].Alert] = append(byAlert[all[n].Alert], all[n])
	}
	return byAlert, err
}

// IsFiring reports whether the last event of an alert's monitor was that it is firing.
func IsFiring(r persistence.Reader, alert *directory.Alert) (bool, error) {
	return persistence.Any(r, persistence.Monitors.Key(alert.Project, alert.ID[:]))
}

// SetFiring stores whether an alert's monitor is firing.
func SetFiring(b *persistence.Batch, alert *directory.Alert, firing bool) {
	key := persistence.Monitors.Key(alert.Project, alert.ID[:])
	if firing {
		b.Put(key, wire.Now())
	} else {
		b.Delete(key)
	}
}
