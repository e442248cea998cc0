package console

import (
	"cmp"

	"github.com/callboard/callboard/protocol/fault"
)

// fixTexts are the fields of the fix form that triage_update takes under the same names, and that
// triage_get returns.
var fixTexts = []string{"title", "severity", "assignee", "root_cause", "evidence_reasoning", "recommended_action_md", "resolution_note"}

// statusTools has the tool that gives a fix each status that the form offers. "reopen" leads to open too.
var statusTools = map[string]string{
	"accept": "triage_accept", "reopen": "reopen_fix",
	"in_progress": "triage_update_status", "resolved": "triage_update_status", "archived": "triage_update_status",
}

// Email returns the address of the member who is signed in, or else the one that the user last entered.
func (r *pageRequest) Email() (email string) {
	if r.Member != nil {
		return r.Member.Email
	}
	r.readCookie(emailCookie, &email)
	return cmp.Or(r.PostFormValue("user_email"), email)
}

// changeFix applies the form of a fix's page. The page has only one, so whichever button is pressed,
// the edits are saved first. Each call expects the revision that the one before it left.
func changeFix(r *pageRequest) error {
	id, action := r.PathValue("id"), r.Param("action")
	fix, err := r.callTool("triage_get", object{"triage_id": id})
	if err != nil {
		return err
	}
	edits, err := r.fixEdits(fix)
	if err != nil {
		return err
	}
	move, err := r.moveTool(action, field[string](fix, "status"))
	if err != nil {
		return err
	}
	revision := fix["revision"]
	apply := func(tool string, arguments object) error {
		arguments["triage_id"], arguments["user_email"], arguments["expected_revision"] = id, r.Param("user_email"), revision
		result, err := r.callTool(tool, arguments)
		revision = result["revision"]
		return err
	}
	if len(edits) > 0 {
		err = apply("triage_update", edits)
	}
	if version := r.Param("restore"); err == nil && version != "" {
		err = r.checkShown("version_no", fix["version_no"], "Someone else has saved a version since you opened this page. Read it, and then restore again.")
		if err == nil {
			err = apply("triage_restore_version", object{"version_no": version})
		}
	}
	if err == nil && move != "" {
		arguments := object{}
		if move == "triage_update_status" {
			arguments["status"] = action
		}
		err = apply(move, arguments)
	}
	if err != nil {
		return err
	}
	if err := r.setCookie(emailCookie, r.Param("user_email")); err != nil {
		return err
	}
	return r.done(notice{Text: "The fix is saved."})
}

// fixEdits returns the arguments of triage_update for the fields that the user changed. The other
// sections keep whatever a colleague has written since, and their quotations stay tied to their traces.
func (r *pageRequest) fixEdits(fix object) (object, error) {
	stored, edits := object{}, object{}
	for _, name := range fixTexts {
		stored[name] = fix[name]
	}
	changed, err := r.changedFields(stored)
	if err != nil {
		return nil, err
	}
	for _, name := range changed {
		edits[name] = r.Param(name)
		if name == "assignee" {
			edits[name] = cmp.Or(r.Param(name), "none")
		} else if edits[name] == "" {
			return nil, fault.Invalid("%s cannot be made empty. Write what it should say.", name)
		}
	}
	if link := r.Param("pr_url"); link != "" {
		edits["pr_url"] = link
	}
	return edits, nil
}

// moveTool returns the tool that carries out a button's action on a fix with some status, or "" if
// there is nothing to do.
func (r *pageRequest) moveTool(action, status string) (string, error) {
	tool := statusTools[action]
	if tool == "" || action == status || status == "open" && tool != "triage_update_status" {
		return "", nil
	}
	if !r.MayRead("triage_update_status") && action == "reopen" {
		tool = "triage_update_status" // The call then says that it is withheld.
	}
	return tool, r.checkShown("status", status, "Someone else has moved this fix since you opened the page, and it is now "+statusWords(status)+
		". Nothing was saved, and what you typed is kept.")
}

// statusWords returns what the console calls a fix's status.
func statusWords(status any) string {
	return cmp.Or(map[any]string{"archived": "dismissed", "in_progress": "in progress"}[status], textOf(status))
}
