package detections

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/callboard/callboard/persistence"
	stored "github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/persistence/judgments"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/workspace"
)

// ListInput is the arguments of list_detections.
type ListInput struct {
	GroupID ident.ID `json:"group_id"`
	Type    string   `json:"type" enum:"regex,conditional,pii,classifier"`
	Active  *bool    `json:"is_active"`
	Limit   int      `json:"limit" default:"100" min:"1" max:"500"`
	Offset  int      `json:"offset" default:"0" min:"0"`
}

// ListOutput is the result of list_detections.
type ListOutput struct {
	Total      int       `json:"total"`
	NextOffset *int      `json:"next_offset"`
	Detections []Summary `json:"detections"`
}

// Summary is a detection without its config.
type Summary struct {
	ID          ident.ID     `json:"id"`
	Slug        string       `json:"slug"`
	Name        string       `json:"display_name"`
	Description string       `json:"description"`
	Type        string       `json:"type"`
	GroupID     ident.ID     `json:"group_id"`
	GroupName   string       `json:"group_name"`
	Active      bool         `json:"is_active"`
	Threshold   float64      `json:"threshold"`
	RunOn       stored.RunOn `json:"run_on"`
	CreatedAt   wire.Time    `json:"created_at"`
	UpdatedAt   wire.Time    `json:"updated_at"`
	Revision    int          `json:"revision"`
	URL         string       `json:"url,omitzero"`
}

func summarize(w *workspace.Workspace, configured *stored.Snapshot, d *stored.Detection) Summary {
	group, _ := configured.Group(d.Group) // Groups are never deleted.
	return Summary{d.ID, d.Slug(), d.Name, d.Description, d.Rule.Type, d.Group, group.Name, !d.Paused, d.Rule.Threshold, d.Rule.RunOn, d.CreatedAt, d.UpdatedAt, d.Edits, w.ConsoleURL("detections", d.ID)}
}

// List implements the list_detections tool.
func List(ctx context.Context, call tools.Call, in ListInput) (out ListOutput, err error) {
	configured, err := call.Workspace.Detections.Current(ctx)
	if err == nil && !in.GroupID.IsZero() {
		_, err = configured.Group(in.GroupID)
	}
	if err != nil {
		return out, err
	}
	var all []Summary
	for _, d := range configured.Detections {
		if (in.GroupID.IsZero() || in.GroupID == d.Group) && (in.Type == "" || in.Type == d.Rule.Type) && (in.Active == nil || *in.Active != d.Paused) {
			all = append(all, summarize(call.Workspace, configured, d))
		}
	}
	out.Total = len(all)
	out.Detections, out.NextOffset = tools.Page(all, in.Offset, in.Limit)
	return out, nil
}

type groupSummary struct {
	ID   ident.ID `json:"id"`
	Name string   `json:"name"`
}

type groupsOutput struct {
	Total  int            `json:"total"`
	Groups []groupSummary `json:"groups"`
}

func listGroups(ctx context.Context, call tools.Call, _ struct{}) (out groupsOutput, err error) {
	configured, err := call.Workspace.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	for _, group := range configured.Groups {
		out.Groups = append(out.Groups, groupSummary{group.ID, group.Name})
	}
	out.Total = len(out.Groups)
	return out, nil
}

type detectionInput struct {
	ID ident.ID `json:"detection_id" required:"true"`
}

type statusOutput struct {
	ID               ident.ID     `json:"id"`
	Name             string       `json:"display_name"`
	Type             string       `json:"type"`
	Active           bool         `json:"isActive"`
	Config           wire.Raw     `json:"config"`
	RunOn            stored.RunOn `json:"runOn"`
	Threshold        float64      `json:"threshold"`
	BackfillStatus   string       `json:"backfillStatus"`
	BackfillProgress float64      `json:"backfillProgress"`
	UpdatedAt        wire.Time    `json:"updatedAt"`
	Revision         int          `json:"revision"`
	Fingerprint      string       `json:"configFingerprint"`
	Complete         bool         `json:"processing_complete"`
	QualityVerified  *bool        `json:"quality_verified"`
}

func status(ctx context.Context, call tools.Call, in detectionInput) (out statusOutput, err error) {
	w := call.Workspace
	configured, err := w.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	d, err := configured.Detection(in.ID)
	if err != nil {
		return out, err
	}
	out = statusOutput{
		ID: d.ID, Name: d.Name, Type: d.Rule.Type, Active: !d.Paused, Config: d.Rule.Config, RunOn: d.Rule.RunOn,
		Threshold: d.Rule.Threshold, UpdatedAt: d.UpdatedAt, Revision: d.Edits, Fingerprint: fingerprint(d.Rule),
	}
	err = w.Read(ctx, func(r persistence.Reader) error {
		out.BackfillStatus, out.BackfillProgress, err = backfillStatus(r, w.ID, d)
		return err
	})
	out.Complete = out.BackfillStatus == "completed"
	return out, err
}

// backfillStatus returns the status of a detection's backfill, and its progress from 0 to 1.
func backfillStatus(r persistence.Reader, project ident.ID, d *stored.Detection) (status string, progress float64, err error) {
	f, unfinished, err := stored.BackfillOf(r, project, d)
	switch {
	case err != nil:
		return "", 0, err
	case f.Failed():
		return "failed", f.Progress, nil
	case unfinished && f.Progress == 0:
		return "pending", 0, nil
	case unfinished:
		return "running", f.Progress, nil
	}
	// The backfill of a question only queues tasks for the judge. A detection's tasks
	// are in order of revision and then of age.
	status, progress = "completed", 1
	err = judgments.ScanTasks(r, project, judgments.Task{Detection: d.ID, Revision: d.Revision}, func(oldest judgments.Task) error {
		if oldest.Detection == d.ID && oldest.Updated <= d.Backfill {
			status, progress = "running", 0.5
		}
		return persistence.Stop
	})
	return status, progress, err
}

// fingerprint returns a hash of a rule, which changes when the rule does.
func fingerprint(rule stored.Rule) string {
	encoded, _ := wire.Marshal(rule) // It has been stored or compiled, so it encodes.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

type capabilitiesInput struct {
	Type string `json:"type" enum:"regex,conditional,pii,classifier" doc:"Describe this engine alone."`
}

type capabilitiesOutput struct {
	Engines  []rules.Engine      `json:"engines"`
	Guidance []string            `json:"guidance"`
	HasModel bool                `json:"model_available"`
	Existing []existingDetection `json:"existing_detections"`
}

type existingDetection struct {
	ID     ident.ID `json:"id"`
	Slug   string   `json:"slug"`
	Name   string   `json:"display_name"`
	Type   string   `json:"type"`
	Active bool     `json:"is_active"`
}

var guidance = []string{
	"Look through existing_detections first: one may cover the case already.",
	"Prefer conditional for numbers and statuses, and regex for wording. Both are exact, and cost almost nothing.",
	"Narrow a rule with run_on, since a model call's input repeats the whole conversation.",
	"Run preview_detection and read its samples. Create the detection only if they are what you meant.",
	"Three flagged traces of one workflow open an incident and a draft fix, unless the group is Neutral or Positive. Put rules that only count things there.",
}

func capabilities(ctx context.Context, call tools.Call, in capabilitiesInput) (out capabilitiesOutput, err error) {
	configured, err := call.Workspace.Detections.Current(ctx)
	if err != nil {
		return out, err
	}
	out.Guidance, out.HasModel = guidance, call.Workspace.Model != nil
	for _, engine := range rules.Engines() {
		if in.Type == "" || in.Type == engine.Type {
			out.Engines = append(out.Engines, engine)
		}
	}
	for _, d := range configured.Detections {
		out.Existing = append(out.Existing, existingDetection{d.ID, d.Slug(), d.Name, d.Rule.Type, !d.Paused})
	}
	return out, nil
}
