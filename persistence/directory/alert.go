package directory

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Event is a kind of occurrence that an alert is told of.
type Event string

// The events.
const (
	FixDrafted      Event = "fix.drafted"      // There is a new fix.
	FixRegressed    Event = "fix.regressed"    // The problem of a resolved fix is back.
	FixEscalated    Event = "fix.escalated"    // A fix's severity rose, or a dismissed one returned.
	MonitorFiring   Event = "monitor.firing"   // A monitor's figure crossed its threshold.
	MonitorResolved Event = "monitor.resolved" // It is back.
	AlertTest       Event = "alert.test"       // Somebody asked for a test.
)

// FixEvents are the events that an alert may choose among.
var FixEvents = []Event{FixDrafted, FixRegressed, FixEscalated}

// Severities are those of fixes, the lowest first.
var Severities = []string{"low", "medium", "high", "critical"}

// The formats of an alert.
const (
	Webhook = "webhook"
	Slack   = "slack"
)

const (
	maxAlertsOfProject = 100
	minMonitorWindow   = Duration(time.Second)
	maxMonitorWindow   = Duration(90 * day)
)

// Alert is a destination for a project's events.
type Alert struct {
	ID      ident.ID `json:"id"`
	Org     ident.ID `json:"org_id"`
	Project ident.ID `json:"project_id"`
	Name    string   `json:"name"`
	// URL is a secret. Show only its Host.
	URL    string `json:"url"`
	Format string `json:"format"`
	// Events are those of fixes that it is sent, if they are of MinSeverity or above.
	Events      []Event  `json:"events"`
	MinSeverity string   `json:"min_severity"`
	Monitor     *Monitor `json:"monitor"`
	// Secret signs webhooks, in the form that Standard Webhooks gives.
	Secret    string    `json:"secret"`
	CreatedAt wire.Time `json:"created_at"`
}

// Monitor is a threshold on one measure of a project's recent traces. Its first three fields are
// those of the aggregate tool.
type Monitor struct {
	Measure string   `json:"measure"`
	Where   wire.Raw `json:"where,omitzero"`
	Rows    string   `json:"rows,omitzero"`
	Window  Duration `json:"window"`
	// Exactly one of Above and Below is set.
	Above *float64 `json:"above,omitzero"`
	Below *float64 `json:"below,omitzero"`
}

// Host returns the part of the alert's URL that may be shown.
func (a *Alert) Host() string {
	parsed, err := url.Parse(a.URL)
	if err != nil {
		return ""
	}
	return parsed.Host
}

// Wants reports whether the alert is sent an event of a fix that has a severity.
func (a *Alert) Wants(event Event, severity string) bool {
	return slices.Contains(a.Events, event) && slices.Index(Severities, severity) >= slices.Index(Severities, a.MinSeverity)
}

// CreateAlert stores a new alert of alert.Project, and makes its secret. Unless it has a monitor,
// it is sent all FixEvents by default.
func (d *Directory) CreateAlert(ctx context.Context, alert Alert) (*Alert, error) {
	alert.ID, alert.CreatedAt = newIdentity(ctx, alert.Project.Slot())
	if alert.Events == nil && alert.Monitor == nil {
		alert.Events = slices.Clone(FixEvents)
	}
	var key [32]byte
	_, _ = rand.Read(key[:]) // It never fails.
	alert.Secret = "whsec_" + base64.StdEncoding.EncodeToString(key[:])
	return alerts.create(ctx, d, &alert)
}

// UpdateAlert stores what change makes of a copy of the alert.
func (d *Directory) UpdateAlert(ctx context.Context, id ident.ID, change func(*Alert) error) (*Alert, error) {
	return alerts.update(ctx, d, id, change)
}

// DeleteAlert deletes an alert, with its waiting events and its deliveries.
func (d *Directory) DeleteAlert(ctx context.Context, id ident.ID) error {
	return alerts.remove(ctx, d, id, func(e *edit, alert *Alert) {
		alerts.drop(e, alert)
		for _, table := range []persistence.Table{persistence.Outbox, persistence.Deliveries, persistence.Monitors} {
			e.batch.DeletePrefix(table.Key(alert.Project, id[:]))
		}
	})
}

// Alert looks up an alert.
func (d *Directory) Alert(id ident.ID) (*Alert, bool) { return alerts.get(d, id) }

// AllAlerts lists the alerts of every project.
func (d *Directory) AllAlerts() []*Alert { return alerts.all(d) }

// Alerts lists the alerts of one project.
func (d *Directory) Alerts(project ident.ID) []*Alert {
	return alerts.list(d, project.Slot(), func(a *Alert) bool { return a.Project == project })
}

func (a Alert) identity() (ident.ID, wire.Time) { return a.ID, a.CreatedAt }
func (a Alert) asChange() Change                { return Change{Org: a.Org, Project: a.Project, Alert: a.ID} }
func (a Alert) asSubject() audit.Subject {
	return audit.Subject{Org: a.Org, Project: a.Project, Target: a.ID.String(), TargetName: cmp.Or(a.Name, a.Host())}
}

// check validates the alert's own fields. Whether its URL may be called and its monitor can be
// run is for the caller to check.
func (a *Alert) check(s *shard) error {
	if err := cmp.Or(checkOwner(s.projects, a.Project, "project_id", "project"), cleanText(&a.Name, "name")); err != nil {
		return err
	}
	a.Org, a.Format, a.MinSeverity = s.projects[a.Project].Org, cmp.Or(a.Format, Webhook), cmp.Or(a.MinSeverity, "medium")
	// A monitor's events need no choosing, but listing them is no mistake.
	a.Events = slices.DeleteFunc(a.Events, func(e Event) bool { return a.Monitor != nil && (e == MonitorFiring || e == MonitorResolved) })
	unknown := slices.IndexFunc(a.Events, func(e Event) bool { return !slices.Contains(FixEvents, e) })
	others := 0
	for _, other := range s.alerts {
		if other.Project == a.Project && other.ID != a.ID {
			others++
		}
	}
	switch {
	case a.Format != Webhook && a.Format != Slack:
		return fault.Invalid("format must be %s or %s, not %.60q.", Webhook, Slack, a.Format)
	case !slices.Contains(Severities, a.MinSeverity):
		return fault.Invalid("min_severity must be one of %s, not %.60q.", strings.Join(Severities, ", "), a.MinSeverity)
	case unknown >= 0:
		return fault.Invalid("events may have %s, %s and %s, not %.60q.", FixDrafted, FixRegressed, FixEscalated, a.Events[unknown])
	case others >= maxAlertsOfProject:
		return fault.Invalid("The project is at the limit of %d alerts.", maxAlertsOfProject)
	case a.Monitor != nil:
		return a.Monitor.check()
	}
	return nil
}

func (m *Monitor) check() error {
	switch {
	case m.Window < minMonitorWindow || m.Window > maxMonitorWindow:
		return fault.Invalid(`monitor.window must be from %s to %s, such as "1h" or "1d".`, minMonitorWindow, maxMonitorWindow)
	case (m.Above == nil) == (m.Below == nil):
		return fault.Invalid("Give monitor.above or monitor.below, and not both.")
	}
	return nil
}
