// Package alerts has the operations that test an alert and list its deliveries. The admin API calls
// them. It imports the tool framework, notify, persistence and protocol.
package alerts

import (
	"context"
	"errors"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/notify"
)

// Tools lists the package's tools.
var Tools = []*tools.Tool{
	tools.Define(tools.Tool{Name: "test_alert", Set: tools.Operations}, test),
	tools.Define(tools.Tool{Name: "list_deliveries", Set: tools.Operations}, listDeliveries),
}

type alertRef struct {
	ID ident.ID `json:"alert_id" required:"true"`
}

func (ref alertRef) find(call tools.Call) (*directory.Alert, error) {
	for _, alert := range call.Workspace.Alerts() {
		if alert.ID == ref.ID {
			return alert, nil
		}
	}
	return nil, fault.NotFoundf("There is no alert %s.", ref.ID)
}

// test sends an alert one event at once, and does not try again.
func test(ctx context.Context, call tools.Call, in alertRef) (outbox.Delivery, error) {
	w := call.Workspace
	alert, err := in.find(call)
	if err != nil {
		return outbox.Delivery{}, err
	}
	message := outbox.NewMessage(alert, directory.AlertTest, outbox.Data{Title: "Callboard can reach this destination", URL: w.AlertLink("")})
	deliveries := notify.Send(ctx, w.Outbound, alert, message)
	return deliveries[0], w.SaveDeliveries(ctx, alert, deliveries, func(*persistence.Batch) {})
}

type deliveriesOutput struct {
	Items []outbox.Delivery `json:"items"`
	Total int               `json:"total"`
	// Waiting counts the events that have yet to be delivered.
	Waiting int  `json:"waiting"`
	Firing  bool `json:"firing"`
}

func listDeliveries(ctx context.Context, call tools.Call, in alertRef) (out deliveriesOutput, err error) {
	alert, err := in.find(call)
	if err != nil {
		return out, err
	}
	err = call.Workspace.Read(ctx, func(r persistence.Reader) error {
		deliveries, deliveriesErr := outbox.Deliveries(r, alert)
		waiting, waitingErr := outbox.Waiting(r, alert.Project)
		firing, firingErr := outbox.IsFiring(r, alert)
		out = deliveriesOutput{deliveries, len(deliveries), len(waiting[alert.ID]), firing && alert.Monitor != nil}
		return errors.Join(deliveriesErr, waitingErr, firingErr)
	})
	return out, err
}
