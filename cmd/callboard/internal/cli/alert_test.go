package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// secretPath is the part of an alert's URL that no command may print.
const secretPath = "/hooks/s3cret"

// receiver is a webhook's destination on loopback. It answers with status, and keeps the last request.
type receiver struct {
	url    string
	status atomic.Int32
	last   atomic.Pointer[receivedRequest]
}

type receivedRequest struct {
	header http.Header
	body   []byte
}

// userWithReceiver starts a receiver, and a server that is allowed to call it.
func userWithReceiver(t *testing.T) (user, *receiver) {
	r := new(receiver)
	r.status.Store(http.StatusOK)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A short body fails the check of its signature.
		r.last.Store(&receivedRequest{request.Header, body})
		w.WriteHeader(int(r.status.Load()))
	}))
	t.Cleanup(listener.Close)
	r.url = listener.URL + secretPath
	return userOfNewServer(t, "--allow-outbound", "127.0.0.1"), r
}

func TestAlertCreateShowsTheSecretThatSignsItsWebhooks(t *testing.T) {
	u, r := userWithReceiver(t)
	u.expectFailure("alert test", "there is no alert yet")
	words := strings.Fields(u.expectOutput("alert create "+r.url+" --name pager", "not shown again"))
	u.expectOutput("alert deliveries", "Nothing has been sent")
	u.expectOutput("alert test", "alert.test", "delivered", "200")

	verifier, err := standardwebhooks.NewWebhook(words[len(words)-1])
	if err != nil {
		t.Fatal(err)
	}
	if got := r.last.Load(); verifier.Verify(got.body, got.header) != nil {
		t.Errorf("the secret that was shown does not verify %s with %v", got.body, got.header)
	}
	if shown := u.expectOutput("alert create " + r.url + " --format slack"); strings.Contains(shown, "whsec_") {
		t.Errorf("a Slack alert needs no secret:\n%s", shown)
	}
	u.expectFailure("alert test", "there are 2 alerts")
}

func TestAFailedAlertTestFailsTheCommandAndIsListed(t *testing.T) {
	u, r := userWithReceiver(t)
	u.expectOutput("alert create " + r.url + " --name pager")
	r.status.Store(http.StatusBadGateway)
	u.expectFailure("alert test pager", "not delivered: the receiver answered 502")
	u.expectOutput("alert deliveries pager", "failed", "502")
	u.expectOutput("alert delete pager", "Deleted")
	u.expectOutput("alert list", "No alerts")
}

func TestAnAlertsURLCanBePipedInAndIsNeverPrinted(t *testing.T) {
	u, r := userWithReceiver(t)
	u.expectFailure("alert create -", "url is required")
	piping := user{t, r.url + "\r\n"}
	for _, line := range []string{
		"alert create - --name pager", "alert update pager --destination -", "alert test", "alert list --json", "alert deliveries --json", "audit --json",
	} {
		if shown := piping.expectOutput(line); strings.Contains(shown, secretPath) {
			t.Errorf("%s printed the URL:\n%s", line, shown)
		}
	}
	if r.last.Load() == nil {
		t.Error("the URL on standard input was not called")
	}
}

func TestAnAlertToAPrivateAddressNeedsTheOperatorsPermission(t *testing.T) {
	_, r := userWithReceiver(t)
	userOfNewServer(t).expectFailure("alert create "+r.url, "--allow-outbound")
}

func TestAnAlertUpdateChangesOnlyWhatItsFlagsName(t *testing.T) {
	u, r := userWithReceiver(t)
	u.expectOutput("alert create "+r.url+" --name pager", "fix.drafted, fix.regressed, fix.escalated", "medium")
	u.expectFailure("alert update pager", "nothing to change")
	u.expectFailure("alert update pager --events fix.deleted", "fix.drafted")
	u.expectFailure("alert update pager --where checkout", "--where must be JSON")
	u.expectFailure("alert update pager --no-monitor --above 1", "--no-monitor")
	for _, step := range []struct{ flags, want string }{
		{"--events fix.regressed --min-severity high", `[["fix.regressed"],"high",null]`},
		{"--measure error_rate --window 7d --above 0.5", `[["fix.regressed"],"high",{"measure":"error_rate","window":"7d","above":0.5}]`},
		{"--below 0.1 --events=", `[[],"high",{"measure":"error_rate","window":"7d","below":0.1}]`},
		{"--no-monitor", `[[],"high",null]`},
	} {
		if got := u.json("alert update pager " + step.flags).Get("[events,min_severity,monitor]|@ugly").Raw; got != step.want {
			t.Errorf("after %s, the events, severity and monitor are %s, want %s", step.flags, got, step.want)
		}
	}
}

func TestDeliveriesSaysThatAMonitorIsFiringAndItsEventIsWaiting(t *testing.T) {
	u, r := userWithReceiver(t)
	r.status.Store(http.StatusServiceUnavailable)
	u.expectOutput("alert create " + r.url + " --measure count --window 1h --below 1")
	for deadline := time.Now().Add(time.Minute); u.json("alert deliveries").Get("total").Int() == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a monitor of a project with no traces did not fire")
		}
	}
	u.expectOutput("alert deliveries", "monitor.firing", "503", "Events waiting to be sent: 1.", "The monitor is firing.")
}
