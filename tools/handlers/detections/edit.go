package detections

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	stored "github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/rules"
	"github.com/callboard/callboard/tools/detect/scoring"
	"github.com/callboard/callboard/tools/workspace"
)

// ruleInput is a whole rule, as a preview and a new detection take it.
type ruleInput struct {
	Type      string       `json:"type" required:"true" enum:"regex,conditional,pii,classifier"`
	Config    wire.Raw     `json:"config" required:"true" doc:"By type. regex: {\"output_pattern\": \"payment failed\"}. conditional: {\"conditions\": [{\"field\": \"latency_ms\", \"operator\": \">\", \"value\": 5000}]}. get_detection_capabilities has the rest."`
	RunOn     stored.RunOn `json:"run_on" doc:"Which spans to look at. All of them, if absent."`
	Threshold float64      `json:"threshold" default:"0.5" min:"0" doc:"For a classifier: the least score, up to 1, that flags."`
}

// compile checks a rule, and passes on its warnings.
func compile(call tools.Call, rule stored.Rule) (*rules.Rule, error) {
	if rule.Threshold > 1 {
		return nil, fault.Invalid("threshold must be from 0 to 1, not %v.", rule.Threshold)
	}
	compiled, warnings, err := rules.Compile(rule)
	if err != nil {
		return nil, err
	}
	if compiled.Question() != "" && call.Workspace.Model == nil {
		return nil, fault.New(fault.NotEnabled, "This classifier needs a model, and the server was started without --model-url. Use a built-in classifier, a regex or a condition.")
	}
	call.Warn(warnings...)
	return compiled, nil
}

func cleanName(argument, name string) (string, error) {
	name = strings.Join(strings.Fields(name), " ")
	if name == "" {
		return "", fault.Invalid("%s must not be blank.", argument)
	}
	return name, nil
}

// nextBackfillTime returns the time that identifies a new backfill, which is later than any that
// the detection has had.
func nextBackfillTime(d *stored.Detection) wire.Time {
	return wire.At(max(wire.Now(), d.Backfill.Add(time.Millisecond)).Go().Truncate(time.Millisecond))
}

type groupInput struct {
	Name string `json:"name" required:"true" maxlen:"255"`
}

type groupOutput struct {
	groupSummary
	Message string `json:"message"`
}

func createGroup(ctx context.Context, call tools.Call, in groupInput) (groupOutput, error) {
	name, err := cleanName("name", in.Name)
	if err != nil {
		return groupOutput{}, err
	}
	group, err := call.Workspace.Detections.AddGroup(ctx, name)
	return groupOutput{groupSummary{group.ID, group.Name}, fmt.Sprintf("Group '%s' created", name)}, err
}

type createInput struct {
	Name        string   `json:"display_name" required:"true" maxlen:"255"`
	GroupID     ident.ID `json:"group_id" required:"true" doc:"From list_detection_groups."`
	Description string   `json:"description" maxlen:"1000"`
	ruleInput
}

type savedOutput struct {
	Summary
	BackfillStatus string `json:"backfill_status,omitzero"`
	Message        string `json:"message"`
}

func create(ctx context.Context, call tools.Call, in createInput) (savedOutput, error) {
	name, err := cleanName("display_name", in.Name)
	if err != nil {
		return savedOutput{}, err
	}
	rule, err := compile(call, stored.Rule(in.ruleInput))
	if err != nil {
		return savedOutput{}, err
	}
	return save(ctx, call.Workspace, "Detection created.", func(*stored.Snapshot) (stored.Detection, bool, error) {
		id := ident.New(call.Project.ID.Slot())
		d := stored.Detection{ID: id, Name: name, Description: in.Description, Group: in.GroupID, Rule: rule.Stored(), CreatedAt: wire.Now()}
		return d, true, checkRuleCost(ctx, call.Workspace, id, rule)
	})
}

// checkRuleCost returns an error if the project's rules would exceed their limits with this one.
// It is called within an edit, so that no other rule takes the same room.
func checkRuleCost(ctx context.Context, w *workspace.Workspace, id ident.ID, rule *rules.Rule) error {
	compiled, err := scoring.CompileAll(ctx, w)
	if err != nil {
		return err
	}
	return compiled.CheckCapacity(id, rule)
}

// save stores the detection that edit returns, and starts a backfill if it says to.
func save(ctx context.Context, w *workspace.Workspace, message string, edit func(*stored.Snapshot) (d stored.Detection, backfill bool, err error)) (out savedOutput, err error) {
	out.Message = message
	_, err = w.Detections.Save(ctx, func(configured *stored.Snapshot) (stored.Detection, error) {
		d, backfill, err := edit(configured)
		d.UpdatedAt = wire.Now()
		if backfill {
			d.Backfill, out.BackfillStatus = nextBackfillTime(&d), "pending"
			out.Message += " A 14-day backfill is scoring recent traces: follow it with get_detection_status."
		}
		out.Summary = summarize(w, configured, &d)
		return d, err
	})
	w.Wake(workspace.Backfiller)
	return out, err
}

// changeInput is the arguments that every change to a detection takes.
type changeInput struct {
	detectionInput
	tools.Expectation
}

// find returns the detection that is to be changed, if it is as the caller expects.
func (in changeInput) find(configured *stored.Snapshot) (*stored.Detection, error) {
	d, err := configured.Detection(in.ID)
	if err != nil {
		return nil, err
	}
	return d, in.Check("detection", d.Edits)
}

type updateInput struct {
	changeInput
	Name        string        `json:"display_name" maxlen:"255"`
	Description string        `json:"description" maxlen:"1000" doc:"A space clears it."`
	GroupID     ident.ID      `json:"group_id"`
	Type        string        `json:"type" enum:"regex,conditional,pii,classifier"`
	Config      wire.Raw      `json:"config" doc:"Replaces the whole config."`
	RunOn       *stored.RunOn `json:"run_on"`
	Threshold   *float64      `json:"threshold" min:"0"`
	Active      *bool         `json:"is_active"`
}

func (in *updateInput) changesRule() bool {
	return in.Type != "" || in.Config != nil || in.RunOn != nil || in.Threshold != nil
}

// rule returns the old rule with the given fields changed, compiled and checked.
func (in *updateInput) rule(ctx context.Context, call tools.Call, old stored.Rule) (stored.Rule, error) {
	if !in.changesRule() {
		return old, nil
	}
	rule := stored.Rule{Type: cmp.Or(in.Type, old.Type), Config: old.Config, RunOn: *cmp.Or(in.RunOn, &old.RunOn), Threshold: *cmp.Or(in.Threshold, &old.Threshold)}
	if in.Config != nil {
		rule.Config = in.Config
	}
	compiled, err := compile(call, rule)
	if err != nil {
		return old, err
	}
	return compiled.Stored(), checkRuleCost(ctx, call.Workspace, in.ID, compiled)
}

func update(ctx context.Context, call tools.Call, in updateInput) (savedOutput, error) {
	if !in.changesRule() && in.Name == "" && in.Description == "" && in.GroupID.IsZero() && in.Active == nil {
		return savedOutput{}, fault.Invalid("Give at least one field to change.")
	}
	return save(ctx, call.Workspace, "Detection updated.", func(configured *stored.Snapshot) (d stored.Detection, backfill bool, err error) {
		old, err := in.find(configured)
		if err != nil {
			return d, false, err
		}
		d = *old
		d.Edits++
		d.Description = strings.TrimSpace(cmp.Or(in.Description, old.Description))
		d.Group, d.Paused = cmp.Or(in.GroupID, old.Group), !*cmp.Or(in.Active, new(!old.Paused))
		if d.Name, err = cleanName("display_name", cmp.Or(in.Name, old.Name)); err != nil {
			return d, false, err
		}
		if d.Rule, err = in.rule(ctx, call, old.Rule); err != nil {
			return d, false, err
		}
		if fingerprint(d.Rule) != fingerprint(old.Rule) || configured.RaisesIncidents(&d) != configured.RaisesIncidents(old) {
			d.Revision++
		}
		return d, !d.Paused && (old.Paused || d.Revision != old.Revision), nil
	})
}

type removedOutput struct {
	ID      ident.ID `json:"id"`
	Message string   `json:"message"`
}

func remove(ctx context.Context, call tools.Call, in changeInput) (removedOutput, error) {
	_, err := save(ctx, call.Workspace, "", func(configured *stored.Snapshot) (d stored.Detection, backfill bool, err error) {
		old, err := in.find(configured)
		if err == nil {
			d, d.Deleted = *old, true
		}
		return d, false, err
	})
	return removedOutput{in.ID, "Detection deleted."}, err
}
