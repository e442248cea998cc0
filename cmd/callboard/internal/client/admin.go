package client

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/ident"
)

// Collection describes one kind of record in the admin API, such as projects or keys.
type Collection struct {
	// Command is the subcommand for these records, and the name of the flag that chooses one.
	// Noun is what messages call a record.
	Command, Noun string
	path          string
	// NameField is the field by which a record is named.
	NameField string
}

// The collections.
var (
	Orgs     = &Collection{"org", "organization", "/admin/orgs", "name"}
	Projects = &Collection{"project", "project", "/admin/projects", "name"}
	Keys     = &Collection{"key", "key", "/admin/keys", "name"}
	Members  = &Collection{"member", "member", "/admin/members", "email"}
	Accounts = &Collection{"service-account", "service account", "/admin/service-accounts", "name"}
	Grants   = &Collection{"grant", "grant", "/admin/grants", "name"}
	Alerts   = &Collection{"alert", "alert", "/admin/alerts", "name"}
)

// Fields is a JSON object, such as the body of a request.
type Fields = map[string]any

// OwnerFilter narrows a list to the owners with these ids. Either may be empty.
type OwnerFilter struct{ Org, Project string }

// Admin is a client of the admin API.
type Admin struct{ *connection }

// NewAdmin returns a client whose secret is the admin token, or a personal key.
func NewAdmin(target Target) (Admin, error) {
	c, err := connect(target, adminToken)
	return Admin{c}, err
}

// keyPrefix starts every key.
const keyPrefix = "cbk_"

// UsesKey reports whether the client's secret is a key, and not the admin token.
func (a Admin) UsesKey() bool { return strings.HasPrefix(a.secret, keyPrefix) }

// Status returns the server's current sessions, calls and budgets.
func (a Admin) Status(ctx context.Context) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodGet, "/admin/status", nil, nil)
}

// Cluster returns the nodes and shards of the server's cluster.
func (a Admin) Cluster(ctx context.Context) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodGet, "/admin/cluster", nil, nil)
}

// RemoveNode starts to take a node out of the cluster.
func (a Admin) RemoveNode(ctx context.Context, name string) error {
	_, err := a.doJSON(ctx, http.MethodDelete, "/admin/cluster/nodes/"+url.PathEscape(name), nil, nil)
	return err
}

// Audit returns the part of the audit log that a query selects.
func (a Admin) Audit(ctx context.Context, query url.Values) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodGet, "/admin/audit?"+query.Encode(), nil, nil)
}

// TestAlert sends an alert a test event, and returns the delivery. It fails if that did.
func (a Admin) TestAlert(ctx context.Context, id string) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodPost, Alerts.path+"/"+url.PathEscape(id)+"/test", Fields{}, nil)
}

// Deliveries returns an alert's recent deliveries.
func (a Admin) Deliveries(ctx context.Context, id string) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodGet, Alerts.path+"/"+url.PathEscape(id)+"/deliveries", nil, nil)
}

// Create creates a record and returns it.
func (a Admin) Create(ctx context.Context, c *Collection, fields Fields) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodPost, c.path, fields, nil)
}

// Get returns a record.
func (a Admin) Get(ctx context.Context, c *Collection, id string) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodGet, c.path+"/"+url.PathEscape(id), nil, nil)
}

// Update changes the given fields of a record and returns it.
func (a Admin) Update(ctx context.Context, c *Collection, id string, fields Fields) (gjson.Result, error) {
	return a.doJSON(ctx, http.MethodPatch, c.path+"/"+url.PathEscape(id), fields, nil)
}

// Delete deletes a record.
func (a Admin) Delete(ctx context.Context, c *Collection, id string) error {
	_, err := a.doJSON(ctx, http.MethodDelete, c.path+"/"+url.PathEscape(id), nil, nil)
	return err
}

// List returns {items, total} as one page, so that a concurrent change shifts no record out of it.
func (a Admin) List(ctx context.Context, c *Collection, within OwnerFilter) (gjson.Result, error) {
	query := url.Values{"limit": {strconv.Itoa(math.MaxInt32)}}
	for name, id := range map[string]string{"org_id": within.Org, "project_id": within.Project} {
		if id != "" {
			query.Set(name, id)
		}
	}
	return a.doJSON(ctx, http.MethodGet, c.path+"?"+query.Encode(), nil, nil)
}

// Resolve returns the id of the one record that has the given id or name. Given
// nothing, it returns the id of the only record.
func (a Admin) Resolve(ctx context.Context, c *Collection, given string, within OwnerFilter) (string, error) {
	listed, err := a.List(ctx, c, within)
	if err != nil {
		return "", err
	}
	name := strings.TrimSpace(given)
	id, isID := ident.Parse(name)
	matches := slices.DeleteFunc(listed.Get("items").Array(), func(record gjson.Result) bool {
		named := name == "" || strings.EqualFold(record.Get(c.NameField).Str, name)
		return !named && (!isID || record.Get("id").Str != id.String())
	})
	switch {
	case len(matches) == 1:
		return matches[0].Get("id").Str, nil
	case name == "" && len(matches) == 0 && c == Alerts:
		return "", errors.New("there is no alert yet: see `callboard alert create --help`")
	case name == "" && len(matches) == 0:
		return "", fmt.Errorf("there is no %s yet: run `callboard %s create NAME`", c.Noun, c.Command)
	case name == "" && c == Alerts:
		return "", fmt.Errorf("there are %d alerts: give a name or an id from `callboard alert list`", len(matches))
	case name == "":
		return "", fmt.Errorf("there are %d %ss: choose one with --%s (see `callboard %[3]s list`)", len(matches), c.Noun, c.Command)
	case len(matches) == 0:
		return "", fmt.Errorf("there is no %s %q: see `callboard %s list`", c.Noun, name, c.Command)
	}
	return "", fmt.Errorf("%d %ss are called %q: give an id from `callboard %s list`", len(matches), c.Noun, name, c.Command)
}
