package fixes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/handlers/incidents"
)

// ListInput is the arguments of triage_list.
type ListInput struct {
	Status   string `json:"status" enum:"draft,open,in_progress,resolved,archived"`
	Severity string `json:"severity" enum:"critical,high,medium,low"`
	Category string `json:"category" enum:"prompt,tool,model,config,cost"`
	Label    string `json:"triage_label"`
	Workflow string `json:"workflow_name"`
	Assignee string `json:"assignee" doc:"An address, me or none."`
	Sort     string `json:"sort" enum:"newest,severity"`
	Limit    int    `json:"limit" default:"50" min:"1" max:"50"`
	Offset   int    `json:"offset" default:"0" min:"0"`
}

// ListOutput is the result of triage_list.
type ListOutput struct {
	Total      int    `json:"total"`
	NextOffset *int   `json:"next_offset"`
	Cards      []Card `json:"triage_cards"`
}

// listedChars is the most of a root cause that a list shows.
const listedChars = 2000

// List implements the triage_list tool.
func List(ctx context.Context, call tools.Call, in ListInput) (ListOutput, error) {
	differs := func(wanted, value string) bool { return wanted != "" && !strings.EqualFold(wanted, value) }
	assignee, err := assigneeOf(in.Assignee, cmp.Or(call.Member, new(directory.Member)).Email)
	if err != nil {
		return ListOutput{}, err
	}
	return read(ctx, call.Workspace, func(r *reader) (out ListOutput, err error) {
		all, err := r.w.Fixes.All(r.view.Snapshot)
		if err != nil {
			return out, err
		}
		for n := 0; in.Label != "" && n < len(all); n++ {
			if err := r.expand(&all[n], &all[n].Label); err != nil {
				return out, err
			}
		}
		all = slices.DeleteFunc(all, func(f stored.Fix) bool {
			return differs(in.Status, string(f.Status)) || differs(in.Severity, f.Severity) || differs(in.Category, f.Category) ||
				differs(in.Label, f.Label) || in.Workflow != "" && !inWorkflow(&f, in.Workflow) ||
				!isBlank(in.Assignee) && !strings.EqualFold(assignee, f.Assignee)
		})
		if in.Sort == "severity" {
			slices.SortStableFunc(all, func(a, b stored.Fix) int {
				return cmp.Compare(Urgency(b.Severity, b.HasRegressed()), Urgency(a.Severity, a.HasRegressed()))
			})
		}
		page, next := tools.Page(all, in.Offset, in.Limit)
		for n := range page {
			card, _, err := r.card(ctx, &page[n])
			if err != nil {
				return out, err
			}
			card.RootCause = wire.Clip(card.RootCause, listedChars)
			out.Cards = append(out.Cards, card)
		}
		out.Total, out.NextOffset = len(all), next
		return out, nil
	})
}

// Urgency ranks a fix by its severity, and above others of that severity if it has regressed.
func Urgency(severity string, regressed bool) int {
	rank := 2 * slices.Index(directory.Severities, severity)
	if regressed {
		rank++
	}
	return rank
}

// FixRef is the argument that names a fix. Results embed it too.
type FixRef struct {
	ID ident.ID `json:"triage_id" required:"true"`
}

// readFix loads one fix, and calls use with it and a reader.
func readFix[Out any](ctx context.Context, call tools.Call, id ident.ID, use func(*reader, *stored.Fix) (Out, error)) (Out, error) {
	return read(ctx, call.Workspace, func(r *reader) (out Out, err error) {
		fix, err := r.fix(id)
		if err != nil {
			return out, err
		}
		return use(r, &fix)
	})
}

// Detail is a fix in full, as triage_get returns it.
type Detail struct {
	Card
	Evidence       string            `json:"evidence_reasoning"`
	Action         stored.Action     `json:"recommended_action"`
	ActionMD       string            `json:"recommended_action_md"`
	Factors        []stored.Factor   `json:"confidence_factors"`
	Version        int               `json:"version_no"`
	Runs           []stored.Run      `json:"cloud_agent_runs"`
	AcceptedBy     *string           `json:"accepted_by"`
	AcceptedAt     *wire.Time        `json:"accepted_at"`
	ResolvedBy     *string           `json:"resolved_by"`
	ResolvedAt     *wire.Time        `json:"resolved_at"`
	ResolutionNote *string           `json:"resolution_note"`
	Verification   *Verification     `json:"verification"`
	History        []stored.Activity `json:"history"`
	UpdatedAt      wire.Time         `json:"updated_at"`
}

// Get implements the triage_get tool.
func Get(ctx context.Context, call tools.Call, in FixRef) (Detail, error) {
	return readFix(ctx, call, in.ID, func(r *reader, fix *stored.Fix) (out Detail, err error) {
		card, latest, err := r.card(ctx, fix)
		if err != nil {
			return out, err
		}
		record, err := r.investigation(fix)
		if err != nil {
			return out, err
		}
		if err := r.expand(fix, &fix.ResolutionNote); err != nil {
			return out, err
		}
		out = Detail{
			Card: card, Evidence: latest.Evidence, Action: record.Action, ActionMD: latest.ActionMD, Factors: record.Factors, Version: fix.Versions,
			Runs: fix.Runs, AcceptedBy: wire.OrNull(fix.AcceptedBy), AcceptedAt: wire.OrNull(fix.AcceptedAt),
			ResolvedBy: wire.OrNull(fix.ResolvedBy), ResolvedAt: wire.OrNull(fix.ResolvedAt),
			ResolutionNote: wire.OrNull(fix.ResolutionNote), History: fix.History, UpdatedAt: fix.UpdatedAt,
		}
		out.Verification, err = r.verification(ctx, fix)
		return out, err
	})
}

type investigationInput struct {
	Thread ident.ID `json:"thread_id" required:"true"`
}

type investigationOutput struct {
	Thread ident.ID               `json:"thread_id"`
	Status string                 `json:"status"`
	Steps  []stored.Step          `json:"steps"`
	Card   Card                   `json:"triage_card"`
	Traces []incidents.TraceBrief `json:"linked_traces"`
}

func getInvestigation(ctx context.Context, call tools.Call, in investigationInput) (investigationOutput, error) {
	return read(ctx, call.Workspace, func(r *reader) (out investigationOutput, err error) {
		id, record, err := r.w.Fixes.Investigation(r.view.Snapshot, in.Thread)
		if err != nil {
			return out, err
		}
		fix, err := r.fix(id)
		if err != nil {
			return out, err
		}
		out = investigationOutput{Thread: in.Thread, Status: "completed", Steps: record.Steps}
		if out.Card, _, err = r.card(ctx, &fix); err != nil {
			return out, err
		}
		for _, id := range out.Card.LinkedTraces {
			if row, indexed := r.view.Row(id); indexed {
				out.Traces = append(out.Traces, incidents.Brief(row))
			}
		}
		return out, r.expand(&fix, &out.Steps)
	})
}

// StepsOutput is the result of triage_list_steps.
type StepsOutput struct {
	FixRef
	Steps []stored.Step `json:"steps"`
}

// Steps implements the triage_list_steps tool.
func Steps(ctx context.Context, call tools.Call, in FixRef) (StepsOutput, error) {
	return readFix(ctx, call, in.ID, func(r *reader, fix *stored.Fix) (StepsOutput, error) {
		record, err := r.investigation(fix)
		return StepsOutput{in, record.Steps}, err
	})
}

// VersionsInput is the arguments of triage_list_versions.
type VersionsInput struct {
	FixRef
	Offset int `json:"offset" default:"0" min:"0" doc:"Versions to skip, if next_offset says that there are more."`
}

// VersionsOutput is the result of triage_list_versions.
type VersionsOutput struct {
	FixRef
	Count      int              `json:"count"`
	Latest     int              `json:"latest_version_no"`
	NextOffset *int             `json:"next_offset"`
	Versions   []stored.Version `json:"versions"`
}

// Versions implements the triage_list_versions tool.
func Versions(ctx context.Context, call tools.Call, in VersionsInput) (VersionsOutput, error) {
	return readFix(ctx, call, in.ID, func(r *reader, fix *stored.Fix) (VersionsOutput, error) {
		out, room := VersionsOutput{FixRef: in.FixRef, Count: fix.Versions, Latest: fix.Versions}, tools.MaxReplyBytes
		for number := in.Offset + 1; number <= fix.Versions; number++ {
			version, err := r.version(fix, number)
			if err != nil {
				return out, err
			}
			room -= tools.ReplySize(&version)
			if room < 0 && len(out.Versions) > 0 {
				break
			}
			out.Versions = append(out.Versions, version)
		}
		out.NextOffset = tools.NextOffset(in.Offset+len(out.Versions), fix.Versions)
		return out, nil
	})
}

type versionInput struct {
	FixRef
	Number int `json:"version_no" required:"true" min:"1"`
}

type versionOutput struct {
	FixRef
	stored.Version
}

func getVersion(ctx context.Context, call tools.Call, in versionInput) (versionOutput, error) {
	return readFix(ctx, call, in.ID, func(r *reader, fix *stored.Fix) (versionOutput, error) {
		version, err := r.version(fix, in.Number)
		return versionOutput{in.FixRef, version}, err
	})
}
