package fixes

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	stored "github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools"
)

// changeInput is the arguments that every change to a fix takes.
type changeInput struct {
	FixRef
	authorInput
}

// apply verifies the author, and edits the fix.
func (c changeInput) apply(ctx context.Context, call tools.Call, edit func(e *stored.Edit, user string) (bool, error)) (stored.Fix, error) {
	user, err := c.verify(ctx, call)
	if err != nil {
		return stored.Fix{}, err
	}
	return call.Workspace.Fixes.Edit(ctx, c.ID, func(e *stored.Edit) (bool, error) { return edit(e, user) })
}

type changeOutput struct {
	ID      ident.ID      `json:"id"`
	Status  stored.Status `json:"status"`
	Message string        `json:"message"`
}

type dismissInput struct {
	changeInput
	Note string `json:"resolution_note" maxlen:"10000" doc:"Shown to later readers."`
}

type statusInput struct {
	dismissInput
	Status stored.Status `json:"status" required:"true" enum:"in_progress,resolved,archived"`
	URL    string        `json:"pr_url" maxlen:"2000" doc:"The https address of the pull request."`
}

func accept(ctx context.Context, call tools.Call, in changeInput) (changeOutput, error) {
	return setStatus(ctx, call, statusInput{dismissInput: dismissInput{changeInput: in}, Status: stored.Open}, "Fix accepted")
}

func dismiss(ctx context.Context, call tools.Call, in dismissInput) (changeOutput, error) {
	return setStatus(ctx, call, statusInput{dismissInput: in, Status: stored.Archived}, "Fix dismissed")
}

func updateStatus(ctx context.Context, call tools.Call, in statusInput) (changeOutput, error) {
	if link, err := url.Parse(in.URL); in.URL != "" && (err != nil || link.Scheme != "https" || link.Hostname() == "") {
		return changeOutput{}, fault.Invalid("pr_url must be an https address, not %.80q.", in.URL)
	}
	return setStatus(ctx, call, in, fmt.Sprintf("Fix status set to '%s'", in.Status))
}

const maxRuns = 100

// setStatus moves a fix to a status, and records the note and the pull request if they are
// given.
func setStatus(ctx context.Context, call tools.Call, in statusInput, message string) (changeOutput, error) {
	fix, err := in.apply(ctx, call, func(e *stored.Edit, user string) (bool, error) {
		moved, err := e.SetStatus(in.Status, user, e.Now)
		if !moved {
			note, w := e.ResolutionNote, call.Workspace
			err = cmp.Or(err, w.Fixes.Expand(e.Reader(), w.Cutoff(), e.Quotations, &note))
			if in.Note != "" && in.Note != note || in.URL != "" && !slices.ContainsFunc(e.Runs, in.isRun) {
				call.Warn("The fix has that status already, so nothing was changed. Use triage_update to set resolution_note.")
			}
			return false, err
		}
		if in.Note != "" {
			err = setTexts(ctx, call, e.Reader(), e.Fix, stored.TextChange{Field: &e.ResolutionNote, Text: in.Note})
		}
		if in.URL != "" {
			e.Runs = append(slices.DeleteFunc(e.Runs, in.isRun), stored.Run{Status: string(in.Status), Provider: "mcp", URL: in.URL})
			e.Runs = e.Runs[max(0, len(e.Runs)-maxRuns):]
		}
		return true, err
	})
	return changeOutput{fix.ID, fix.Status, message}, err
}

func (in *statusInput) isRun(run stored.Run) bool { return run.URL == in.URL }
