package outbox

import (
	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// keptDeliveries is how many of an alert's latest deliveries are stored.
const keptDeliveries = 100

// Outcome is the result of an attempt to deliver a message.
type Outcome string

// The outcomes.
const (
	Delivered Outcome = "delivered"
	Failed    Outcome = "failed"    // It will be tried again, unless it is a test.
	Abandoned Outcome = "abandoned" // It has failed for too long, and is not tried again.
)

// Outcomes lists the outcomes.
var Outcomes = []Outcome{Delivered, Failed, Abandoned}

// Delivery is one attempt to deliver a message.
type Delivery struct {
	Message ident.ID        `json:"event_id"`
	Type    directory.Event `json:"type"`
	Time    wire.Time       `json:"time"`
	Attempt int             `json:"attempt"`
	Outcome Outcome         `json:"outcome"`
	// Status is the receiver's HTTP status, if it answered. Error never has the alert's URL.
	Status int    `json:"status,omitzero"`
	Error  string `json:"error,omitzero"`
	Millis int64  `json:"duration_ms"`
}

// AddDeliveries stores some of an alert's deliveries, and deletes the oldest to make room.
func AddDeliveries(b *persistence.Batch, alert *directory.Alert, added []Delivery) error {
	added = added[max(0, len(added)-keptDeliveries):]
	for _, d := range added {
		b.Put(persistence.Deliveries.Key(alert.Project, alert.ID[:], persistence.Number(^uint64(d.Time)), d.Message[:]), d)
	}
	count := len(added)
	return b.Scan(persistence.Deliveries.Key(alert.Project, alert.ID[:]), func(key persistence.Key, _ []byte) error {
		count++
		if count > keptDeliveries {
			b.Delete(key)
		}
		return nil
	})
}

// Deliveries returns an alert's recent deliveries, the newest first.
func Deliveries(r persistence.Reader, alert *directory.Alert) ([]Delivery, error) {
	return persistence.LoadAll[Delivery](r, persistence.Deliveries.Key(alert.Project, alert.ID[:]))
}
