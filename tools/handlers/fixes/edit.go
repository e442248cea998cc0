package fixes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence"
	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/incidents"
	"github.com/callboard/callboard/tools/handlers/traces"
)

// optionalFields are the editable fields that a new fix may lack.
type optionalFields struct {
	Severity string `json:"severity" enum:"critical,high,medium,low"`
	Category string `json:"category" enum:"prompt,tool,model,config,cost"`
	Label    string `json:"triage_label" maxlen:"100" doc:"Such as prompt_regression, hallucination, tool_contract_misuse or retrieval_miss, or your own."`
	Note     string `json:"resolution_note" maxlen:"10000"`
	Evidence string `json:"evidence_reasoning" maxlen:"50000"`
	ActionMD string `json:"recommended_action_md" maxlen:"50000" doc:"Markdown."`
}

type updateInput struct {
	changeInput
	Title     string `json:"title" maxlen:"500"`
	RootCause string `json:"root_cause" maxlen:"50000"`
	Assignee  string `json:"assignee" maxlen:"254" doc:"A member's address, me or none."`
	pullRequestInput
	optionalFields
}

// changesTo returns the changes that the given fields make, and their names.
func (in *updateInput) changesTo(fix *stored.Fix, content *stored.Content) (changes []stored.TextChange, names []string) {
	for _, field := range []struct {
		name, given string
		into        *string
	}{
		{"title", in.Title, &fix.Title}, {"severity", in.Severity, &fix.Severity}, {"category", in.Category, &fix.Category},
		{"triage_label", in.Label, &fix.Label}, {"resolution_note", in.Note, &fix.ResolutionNote},
		{"root_cause", in.RootCause, &content.RootCause}, {"evidence_reasoning", in.Evidence, &content.Evidence},
		{"recommended_action_md", in.ActionMD, &content.ActionMD},
	} {
		if !isBlank(field.given) {
			changes, names = append(changes, stored.TextChange{Field: field.into, Text: field.given}), append(names, field.name)
		}
	}
	return changes, names
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// writeTo copies the given fields into a fix and its content.
func (in *updateInput) writeTo(ctx context.Context, call tools.Call, r persistence.Reader, fix *stored.Fix, content *stored.Content) error {
	changes, _ := in.changesTo(fix, content)
	// These two are chosen from a list, and so quote nothing.
	fix.Severity, fix.Category = cmp.Or(in.Severity, fix.Severity), cmp.Or(in.Category, fix.Category)
	changes = slices.DeleteFunc(changes, func(c stored.TextChange) bool { return c.Field == &fix.Severity || c.Field == &fix.Category })
	return setTexts(ctx, call, r, fix, changes...)
}

// assign gives a fix its assignee, if one was given.
func (in *updateInput) assign(call tools.Call, fix *stored.Edit, user string) (err error) {
	if isBlank(in.Assignee) {
		return nil
	}
	fix.Assignee, err = assigneeOf(in.Assignee, user)
	if fix.Assignee != "" {
		fix.Assignee, err = memberAddress(call, "assignee", fix.Assignee)
	}
	fix.Record(stored.Activity{At: fix.Now, By: user, Action: stored.Assigned, Detail: fix.Assignee})
	return err
}

// setTexts writes a person's texts into a fix, and warns if some of it had to be left out.
func setTexts(ctx context.Context, call tools.Call, r persistence.Reader, fix *stored.Fix, changes ...stored.TextChange) error {
	dropped, err := call.Workspace.FixEditor.SetTexts(ctx, r, fix, changes...)
	if dropped {
		call.Warn("Text that quotes a deleted or expired trace was left out. If it was your own, write it again without the label (quoted).")
	}
	return err
}

type updateOutput struct {
	changeOutput
	Fields  []string `json:"updated_fields"`
	Version int      `json:"version_no"`
}

func update(ctx context.Context, call tools.Call, in updateInput) (out updateOutput, err error) {
	_, out.Fields = in.changesTo(new(stored.Fix), new(stored.Content))
	if in.URL != "" {
		out.Fields = append(out.Fields, "pr_url")
	}
	edited := strings.Join(out.Fields, ", ")
	if !isBlank(in.Assignee) {
		out.Fields = append(out.Fields, "assignee")
	}
	if out.Fields == nil {
		return out, fault.Invalid("Give at least one of title, assignee, severity, category, triage_label, resolution_note, pr_url, root_cause, evidence_reasoning and recommended_action_md.")
	}
	if err := in.validate(); err != nil {
		return out, err
	}
	fix, err := in.apply(ctx, call, func(e *stored.Edit, user string) (bool, error) {
		latest, err := e.Version(e.Versions)
		if err != nil {
			return false, err
		}
		if err := in.assign(call, e, user); err != nil {
			return false, err
		}
		err = in.writeTo(ctx, call, e.Reader(), e.Fix, &latest.Content)
		if !isBlank(in.RootCause) || !isBlank(in.Evidence) || !isBlank(in.ActionMD) {
			e.AddVersion(latest.Content, user)
		}
		in.addTo(e.Fix)
		if edited != "" {
			e.Record(stored.Activity{At: e.Now, By: user, Action: stored.Edited, Detail: edited})
		}
		return true, err
	})
	out.changeOutput, out.Version = changed(&fix, "Fix updated"), fix.Versions
	return out, err
}

type restoreInput struct {
	changeInput
	Number int `json:"version_no" required:"true" min:"1"`
}

type restoreOutput struct {
	ID           ident.ID `json:"id"`
	Version      int      `json:"version_no"`
	RestoredFrom int      `json:"restored_from"`
	Revision     int      `json:"revision"`
	Message      string   `json:"message"`
}

func restore(ctx context.Context, call tools.Call, in restoreInput) (restoreOutput, error) {
	fix, err := in.apply(ctx, call, func(e *stored.Edit, user string) (bool, error) {
		earlier, err := e.Version(in.Number)
		e.AddVersion(earlier.Content, user)
		e.Record(stored.Activity{At: e.Now, By: user, Action: stored.Restored, Detail: fmt.Sprint("version ", in.Number)})
		return true, err
	})
	return restoreOutput{fix.ID, fix.Versions, in.Number, fix.Revision, fmt.Sprintf("Version %d restored as version %d", in.Number, fix.Versions)}, err
}

type createInput struct {
	Title     string `json:"title" required:"true" maxlen:"500"`
	RootCause string `json:"root_cause" required:"true" maxlen:"50000"`
	authorInput
	optionalFields
	Workflow string   `json:"workflow_name" maxlen:"256" doc:"That of the first linked trace, if absent."`
	Traces   []string `json:"linked_trace_ids" doc:"Up to 10 traces that show the fault."`
}

type createOutput struct {
	changeOutput
	FixRef
	Thread ident.ID `json:"thread_id"`
}

func create(ctx context.Context, call tools.Call, in createInput) (out createOutput, err error) {
	user, err := in.verify(ctx, call)
	if err != nil {
		return out, err
	}
	fix := stored.Fix{ID: ident.New(call.Project.ID.Slot()), Severity: "medium", Category: "config", Workflow: in.Workflow, Source: "user"}
	if isBlank(in.Title) || isBlank(in.RootCause) {
		return out, fault.Invalid("title and root_cause must not be blank.")
	}
	if len(in.Traces) > incidents.LinkedTraces {
		return out, fault.Invalid("linked_trace_ids has %d traces, over the limit of %d.", len(in.Traces), incidents.LinkedTraces)
	}
	for _, text := range in.Traces {
		id, err := traces.ParseID("linked_trace_ids", text)
		if err != nil {
			return out, err
		}
		t, err := traces.Load(ctx, call.Workspace, id)
		if err != nil {
			return out, err
		}
		workflow := t.Workflow
		t.Release()
		if workflowLabels(&fix) == nil {
			fix.SetWorkflow(workflow)
		}
		if !slices.Contains(fix.Traces, id.String()) {
			fix.Traces = append(fix.Traces, id.String())
		}
	}
	if fix.WorkflowTerm != 0 { // Readers take the name from the index.
		if err := call.Workspace.AwaitIndex(ctx); err != nil {
			return out, err
		}
	}
	var content stored.Content
	given := updateInput{Title: in.Title, RootCause: in.RootCause, optionalFields: in.optionalFields}
	err = call.Workspace.Read(ctx, func(r persistence.Reader) error { return given.writeTo(ctx, call, r, &fix, &content) })
	if err != nil {
		return out, err
	}
	out = createOutput{changeOutput{fix.ID, stored.Draft, 0, "Fix created"}, FixRef{fix.ID}, stored.ThreadOf(fix.ID)}
	return out, call.Workspace.Fixes.Create(ctx, fix, content, user, stored.Investigation{Action: stored.Action{Title: fix.Title}})
}
