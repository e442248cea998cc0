package actors

import (
	"runtime"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/workspace"
)

// Status is the tree as an operator sees it. Each project's figures are of one
// moment, and the totals are their sums.
type Status struct {
	Sessions      int         `json:"sessions"`
	CallsInFlight int         `json:"calls_in_flight"`
	Goroutines    int         `json:"goroutines"`
	Organizations []OrgStatus `json:"organizations"`
	Pricing
}

// Pricing names the models that have no price, and says how to give them one.
type Pricing struct {
	UnpricedModels []index.UnpricedModel `json:"unpriced_models"`
	// HowToPrice is empty when there are none.
	HowToPrice string `json:"how_to_price,omitzero"`
}

// PricingOf sums the unpriced models of several projects or shards.
func PricingOf(models []index.UnpricedModel) Pricing {
	if len(models) == 0 {
		return Pricing{}
	}
	return Pricing{index.MostCalled(models), howToPrice}
}

const howToPrice = `Restart the server with --prices FILE. The file is either your own rates in US dollars for a million tokens, ` +
	`as in {"MODEL": {"input": 0.2, "output": 0.8}}, or the newest prices, from: npm pack @pydantic/genai-prices`

// OrgStatus is an organization and its projects.
type OrgStatus struct {
	ID           ident.ID        `json:"id"`
	Name         string          `json:"name"`
	Sessions     int             `json:"sessions"`
	SessionLimit int             `json:"session_limit"`
	Projects     []ProjectStatus `json:"projects"`
}

// ProjectStatus is a project, whether or not its actor is running.
type ProjectStatus struct {
	ID            ident.ID     `json:"id"`
	Name          string       `json:"name"`
	Running       bool         `json:"running"`
	Sessions      int          `json:"sessions"`
	SessionLimit  int          `json:"session_limit"`
	CallsInFlight int          `json:"calls_in_flight"`
	Budget        BudgetStatus `json:"budget"`
	// StoredBytes is nil if the store could not be read, and StorageLimit if there is none.
	StoredBytes  *int64 `json:"stored_bytes"`
	StorageLimit *int64 `json:"storage_limit"`
	// UnpricedModels is empty if the store could not be read.
	UnpricedModels []index.UnpricedModel `json:"unpriced_models"`
	// Status is nil unless the project is running.
	*workspace.Status
}

// BudgetStatus counts a project's calls in the last minute.
type BudgetStatus struct {
	Limit     int `json:"limit"`
	Used      int `json:"used"`
	Remaining int `json:"remaining"`
}

// Status describes every organization and project, and starts none.
func (t *Tree) Status() (status Status) {
	status.Goroutines = runtime.NumGoroutine()
	projects := map[ident.ID][]ProjectStatus{}
	for _, record := range t.directory.AllProjects() {
		projects[record.Org] = append(projects[record.Org], t.projectStatus(record))
	}
	var unpriced []index.UnpricedModel
	for _, record := range t.directory.AllOrgs() {
		org := OrgStatus{ID: record.ID, Name: record.Name, SessionLimit: t.orgSessions(record.ID), Projects: projects[record.ID]}
		for _, project := range org.Projects {
			org.Sessions += project.Sessions
			status.CallsInFlight += project.CallsInFlight
			unpriced = append(unpriced, project.UnpricedModels...)
		}
		status.Sessions += org.Sessions
		status.Organizations = append(status.Organizations, org)
	}
	status.Pricing = PricingOf(unpriced)
	return status
}

func (t *Tree) projectStatus(record *directory.Project) ProjectStatus {
	status := ProjectStatus{ID: record.ID, Name: record.Name, SessionLimit: t.projectSessions(record), StorageLimit: record.Limits.StorageBytes}
	if stored, err := t.config.Services.StoredBytes(t.life, record.ID); err == nil {
		status.StoredBytes = &stored
	}
	if models, err := t.config.Services.UnpricedModels(t.life, record.ID); err == nil {
		status.UnpricedModels = models
	}
	now, running := t.activity(t.shardOf(record.ID).projects.get(record.ID))
	if status.Running = running; running {
		status.Sessions, status.CallsInFlight, status.Status = now.sessions, now.inFlight, new(now.workspace.Status())
	}
	used := now.budgetUsed
	allowed := t.callsPerMinute(record)
	status.Budget = BudgetStatus{Limit: allowed, Used: used, Remaining: max(allowed-used, 0)}
	return status
}

// Activity is what a running project is doing.
type Activity struct {
	Sessions, CallsInFlight int
	workspace.Status
}

// EachRunning calls visit for each running project. Unlike Status, it does no I/O.
func (t *Tree) EachRunning(visit func(Activity)) {
	for _, s := range t.shards {
		for _, p := range s.projects.values() {
			if now, running := t.activity(p); running {
				visit(Activity{now.sessions, now.inFlight, now.workspace.Status()})
			}
		}
	}
}

// CountFixes adds the fixes of the tree's projects to the counts of their classes.
func (t *Tree) CountFixes(counts map[fixes.Class]int) error {
	return t.config.Services.CountFixes(t.life, counts)
}

// activity is a project's answer to readActivity.
type activity struct {
	sessions, inFlight, budgetUsed int
	workspace                      *workspace.Workspace
}

// activity asks a project what it is doing, if there is one and it is still running.
func (t *Tree) activity(p *projectRef) (now activity, running bool) {
	if p == nil {
		return now, false
	}
	err := retry(func() (err error) {
		m := readActivity{newReply[activity]()}
		now, err = ask(t, p.actorRef, m, m.reply)
		return err
	})
	return now, err == nil
}
