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
	tools.Expectation
}

// apply verifies the author, and edits the fix.
func (c changeInput) apply(ctx context.Context, call tools.Call, edit func(e *stored.Edit, user string) (bool, error)) (stored.Fix, error) {
	user, err := c.verify(ctx, call)
	if err != nil {
		return stored.Fix{}, err
	}
	return call.Workspace.Fixes.Edit(ctx, c.ID, func(e *stored.Edit) (bool, error) {
		if err := c.Check("fix", e.Revision); err != nil {
			return false, err
		}
		return edit(e, user)
	})
}

type changeOutput struct {
	ID       ident.ID      `json:"id"`
	Status   stored.Status `json:"status"`
	Revision int           `json:"revision"`
	Message  string        `json:"message"`
}

func changed(fix *stored.Fix, message string) changeOutput {
	return changeOutput{fix.ID, fix.Status, fix.Revision, message}
}

type dismissInput struct {
	changeInput
	Note string `json:"resolution_note" maxlen:"10000" doc:"Shown to later readers."`
}

type statusInput struct {
	dismissInput
	Status stored.Status `json:"status" required:"true" enum:"in_progress,resolved,archived"`
	pullRequestInput
}

// pullRequestInput is the argument that links a pull request to a fix.
type pullRequestInput struct {
	URL string `json:"pr_url" maxlen:"2000" doc:"The pull request's https address."`
}

func (in pullRequestInput) validate() error {
	if link, err := url.Parse(in.URL); in.URL != "" && (err != nil || link.Scheme != "https" || link.Hostname() == "") {
		return fault.Invalid("pr_url must be an https address, not %.80q.", in.URL)
	}
	return nil
}

const maxRuns = 100

// addTo records the pull request on a fix, if one was given.
func (in pullRequestInput) addTo(fix *stored.Fix) {
	if in.URL != "" {
		fix.Runs = append(slices.DeleteFunc(fix.Runs, in.isRun), stored.Run{Status: string(fix.Status), Provider: "mcp", URL: in.URL})
		fix.Runs = fix.Runs[max(0, len(fix.Runs)-maxRuns):]
	}
}

func (in pullRequestInput) isRun(run stored.Run) bool { return run.URL == in.URL }

func accept(ctx context.Context, call tools.Call, in changeInput) (changeOutput, error) {
	return setStatus(ctx, call, statusInput{dismissInput: dismissInput{changeInput: in}, Status: stored.Open}, "Fix accepted")
}

func dismiss(ctx context.Context, call tools.Call, in dismissInput) (changeOutput, error) {
	return setStatus(ctx, call, statusInput{dismissInput: in, Status: stored.Archived}, "Fix dismissed")
}

func updateStatus(ctx context.Context, call tools.Call, in statusInput) (changeOutput, error) {
	if err := in.validate(); err != nil {
		return changeOutput{}, err
	}
	return setStatus(ctx, call, in, fmt.Sprintf("Fix status set to '%s'", in.Status))
}

func reopen(ctx context.Context, call tools.Call, in changeInput) (changeOutput, error) {
	fix, err := in.apply(ctx, call, func(e *stored.Edit, user string) (bool, error) { return e.Reopen(user, e.Now) })
	return changed(&fix, "Fix reopened"), err
}

// setStatus moves a fix to a status, and records the note and the pull request if they are
// given.
func setStatus(ctx context.Context, call tools.Call, in statusInput, message string) (changeOutput, error) {
	fix, err := in.apply(ctx, call, func(e *stored.Edit, user string) (bool, error) {
		moved, err := e.SetStatus(in.Status, user, e.Now)
		if !moved {
			note, w := e.ResolutionNote, call.Workspace
			err = cmp.Or(err, w.Fixes.Expand(e.Reader(), w.Cutoff(), e.Quotations, &note))
			if in.Note != "" && in.Note != note || in.URL != "" && !slices.ContainsFunc(e.Runs, in.isRun) {
				call.Warn("The fix has that status already, so nothing was changed. Use triage_update to set resolution_note or pr_url.")
			}
			return false, err
		}
		if in.Note != "" {
			err = setTexts(ctx, call, e.Reader(), e.Fix, stored.TextChange{Field: &e.ResolutionNote, Text: in.Note})
		}
		in.addTo(e.Fix)
		return true, err
	})
	return changed(&fix, message), err
}
