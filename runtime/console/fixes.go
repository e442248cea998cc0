package console

import (
	"strings"

	"github.com/callboard/callboard/protocol/fault"
)

// showBoard shows the fixes in a column for each status.
func showBoard(r *pageRequest) error {
	statuses := []string{"draft", "open", "in_progress", "resolved"}
	if only := r.Param("status"); only != "" {
		statuses = []string{only}
	}
	var columns []object
	for _, status := range statuses {
		column, err := r.callTool("triage_list", object{"status": status, "offset": r.Param("offset"), "limit": 50 / len(statuses)})
		if err != nil {
			return err
		}
		column["status"], columns = status, append(columns, column)
		r.Data["any"] = field[bool](r.Data, "any") || field[float64](column, "total") > 0
	}
	r.Data["columns"] = columns
	return r.render("board", "Fixes")
}

func showFix(r *pageRequest) error {
	fix := object{"triage_id": r.PathValue("id")}
	if err := r.load(toolQuery{"fix", "triage_get", fix}, r.optionalQuery("trail", "triage_list_steps", fix)); err != nil {
		return err
	}
	const shownVersions = 20
	older := max(0, field[float64](r.Data, "fix", "version_no")-shownVersions)
	if err := r.load(r.optionalQuery("history", "triage_list_versions", object{"triage_id": fix["triage_id"], "offset": older})); err != nil {
		return err
	}
	return r.render("fix", codeSpanPattern.ReplaceAllString(field[string](r.Data, "fix", "title"), "$1$2"))
}

// Email returns the email address that the user last entered, to prefill a form.
func (r *pageRequest) Email() (email string) {
	r.readCookie(emailCookie, &email)
	return r.Entered("user_email", email)
}

// Entered returns what the user typed into a field of a rejected form, or else the stored
// value.
func (r *pageRequest) Entered(name string, stored any) string {
	if r.PostForm.Has(name) {
		return strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n")
	}
	return field[string](stored)
}

// changeFix applies a form on a fix's page.
func changeFix(r *pageRequest) error {
	arguments := object{"triage_id": r.PathValue("id"), "user_email": r.Param("user_email")}
	tool, err := r.fixTool(arguments)
	if err == nil && tool != "" {
		_, err = r.callTool(tool, arguments)
	}
	if err != nil {
		return err
	}
	if err := r.setCookie(emailCookie, r.Param("user_email")); err != nil {
		return err
	}
	return r.redirect(r.URL.EscapedPath())
}

// fixTool returns the tool that carries out the form's action, or "" if nothing changes, and
// adds the tool's arguments to the map.
func (r *pageRequest) fixTool(arguments object) (string, error) {
	switch action := r.Param("action"); action {
	case "accept":
		return "triage_accept", nil
	case "in_progress", "resolved", "archived":
		arguments["status"], arguments["resolution_note"], arguments["pr_url"] = action, r.Param("resolution_note"), r.Param("pr_url")
		return "triage_update_status", nil
	case "restore":
		arguments["version_no"] = r.Param("version_no")
		return "triage_restore_version", nil
	case "edit":
		return r.editArguments(arguments)
	}
	return "", fault.Invalid("Choose what to do with the fix.")
}

// editArguments adds to arguments the sections that differ from the version that the form
// showed, and returns the tool to call, or "" if none differs. The other sections keep
// whatever a colleague has written since, and their quotations stay tied to their traces.
func (r *pageRequest) editArguments(arguments object) (tool string, err error) {
	shown, err := r.callTool("triage_get_version", object{"triage_id": arguments["triage_id"], "version_no": r.Param("version_no")})
	if err != nil {
		return "", err
	}
	shown["title"], shown["severity"] = r.Param("shown_title"), r.Param("shown_severity")
	for _, name := range []string{"title", "severity", "root_cause", "evidence_reasoning", "recommended_action_md"} {
		entered, before := strings.TrimSpace(r.Entered(name, shown[name])), strings.TrimSpace(strings.ReplaceAll(field[string](shown, name), "\r\n", "\n"))
		if entered == "" && before != "" {
			return "", fault.Invalid("A section cannot be left empty. Write what it should say, or restore an earlier version.")
		}
		if entered != before {
			tool, arguments[name] = "triage_update", entered
		}
	}
	return tool, nil
}
