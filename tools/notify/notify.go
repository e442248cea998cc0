// Package notify sends events to an alert's URL, as a Standard Webhook or as a Slack message. It
// imports outbound, directory, outbox and protocol.
package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/outbox"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/outbound"
)

// Send makes one request that carries some of an alert's messages, and returns a delivery for each.
// Only a Slack alert takes more than one.
func Send(ctx context.Context, client *outbound.Client, alert *directory.Alert, messages ...*outbox.Message) []outbox.Delivery {
	began := time.Now()
	status, err := post(ctx, client, alert, messages)
	result := outbox.Delivery{Time: wire.At(began), Outcome: outbox.Delivered, Status: status, Millis: time.Since(began).Milliseconds()}
	if err != nil {
		result.Outcome, result.Error = outbox.Failed, wire.Clip(err.Error(), maxErrorChars)
	}
	deliveries := make([]outbox.Delivery, len(messages))
	for n, m := range messages {
		result.Message, result.Type, result.Attempt = m.ID, m.Type, m.Attempts+1
		deliveries[n] = result
	}
	return deliveries
}

const maxErrorChars = 300

// post sends the messages, and fails unless the receiver answers with a status of 2xx.
func post(ctx context.Context, client *outbound.Client, alert *directory.Alert, messages []*outbox.Message) (status int, err error) {
	var payload any = webhookBody{messages[0].Type, wire.Time(messages[0].At), messages[0].Data}
	if alert.Format == directory.Slack {
		payload = slackBodyOf(messages)
	}
	body, err := wire.Marshal(payload)
	if err != nil {
		return 0, err
	}
	header, err := signedHeader(alert.Secret, messages[0].ID.String(), body)
	if err != nil {
		return 0, err
	}
	response, err := client.Do(ctx, http.MethodPost, alert.URL, header, body)
	switch class := response.Status / 100; {
	case class == 2:
		return response.Status, nil // Whatever became of the body.
	case class == 3:
		err = errors.New("the receiver answered with a redirect, which is not followed")
	case err == nil:
		err = fmt.Errorf("the receiver answered %d %s", response.Status, http.StatusText(response.Status))
	}
	return response.Status, err
}

// webhookBody is the payload that Standard Webhooks recommends.
type webhookBody struct {
	Type      directory.Event `json:"type"`
	Timestamp wire.Time       `json:"timestamp"`
	Data      outbox.Data     `json:"data"`
}

// signedHeader returns the headers of a Standard Webhook.
func signedHeader(secret, id string, body []byte) (http.Header, error) {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	header := http.Header{"Content-Type": {"application/json"}}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return header, err
}
