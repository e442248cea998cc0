package admin

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/workers/monitor"
)

// mountAlerts adds the routes of alerts.
func (c Config) mountAlerts(r *router) {
	d := c.Directory
	alerts := &collection[directory.Alert]{
		path: "/admin/alerts", noun: "alert", kind: "alert",
		createOnly: []string{"project_id"},
		editable:   []string{"name", "url", "format", "events", "min_severity", "monitor"},
		filters: map[string]func(*directory.Alert, string) bool{
			"org_id":     byID(func(a *directory.Alert) ident.ID { return a.Org }),
			"project_id": byID(func(a *directory.Alert) ident.ID { return a.Project }),
		},
		id:    func(a *directory.Alert) ident.ID { return a.ID },
		owner: func(a *directory.Alert) owner { return ownerOfProject(d, a.Project) },
		all:   d.AllAlerts, get: d.Alert, validate: c.validateAlert, view: showAlert, update: d.UpdateAlert, remove: d.DeleteAlert,
		create: func(ctx context.Context, alert directory.Alert) (*directory.Alert, string, error) {
			made, err := d.CreateAlert(ctx, alert)
			if err != nil {
				return made, "", err
			}
			return made, made.Secret, nil
		},
	}
	alerts.mount(r)
	run := func(ctx context.Context, request *routedRequest, tool string) (wire.Raw, error) {
		alert, err := alerts.find(request)
		if err != nil {
			return nil, err
		}
		return c.callTool(ctx, alert.Project, tool, map[string]any{"alert_id": alert.ID})
	}
	r.route("/admin/alerts/{id}/deliveries", methods{http.MethodGet: func(ctx context.Context, request *routedRequest) (any, error) {
		return run(ctx, request, "list_deliveries")
	}})
	r.route("/admin/alerts/{id}/test", methods{http.MethodPost: func(ctx context.Context, request *routedRequest) (any, error) {
		delivery, err := run(ctx, request, "test_alert")
		return action{delivery}, err
	}})
}

// validateAlert checks what the directory cannot: that the URL may be called, and that the monitor
// can be measured.
func (c Config) validateAlert(alert *directory.Alert, given fields) error {
	alert.URL = strings.TrimSpace(alert.URL)
	switch {
	case alert.URL == "":
		return fault.Invalid("url is required.")
	case given["url"] != nil:
		if err := c.Outbound.Check(alert.URL); err != nil {
			return err
		}
	}
	if alert.Monitor == nil {
		return nil
	}
	// Giving one threshold replaces the other.
	above, below := gjson.GetBytes(given["monitor"], "above"), gjson.GetBytes(given["monitor"], "below")
	if above.Type == gjson.Number && !below.Exists() {
		alert.Monitor.Below = nil
	} else if below.Type == gjson.Number && !above.Exists() {
		alert.Monitor.Above = nil
	}
	return monitor.Check(alert.Monitor)
}

// alertView is the public form of an alert, which has only the host of its URL.
type alertView struct {
	ID          ident.ID           `json:"id"`
	Org         ident.ID           `json:"org_id"`
	Project     ident.ID           `json:"project_id"`
	Name        string             `json:"name"`
	Host        string             `json:"host"`
	Format      string             `json:"format"`
	Events      []directory.Event  `json:"events"`
	MinSeverity string             `json:"min_severity"`
	Monitor     *directory.Monitor `json:"monitor"`
	CreatedAt   wire.Time          `json:"created_at"`
	Secret      string             `json:"secret,omitzero"`
}

func showAlert(a *directory.Alert, secret string) any {
	return alertView{a.ID, a.Org, a.Project, a.Name, a.Host(), a.Format, a.Events, a.MinSeverity, a.Monitor, a.CreatedAt, secret}
}
