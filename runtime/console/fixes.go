package console

import (
	"strings"

	"github.com/callboard/callboard/protocol/fault"
)

func showBoard(v *pageRequest) error {
	v.Section = "fixes"
	statuses := []string{"draft", "open", "in_progress", "resolved"}
	if only := v.Param("status"); only != "" {
		statuses = []string{only}
	}
	var columns []object
	for _, status := range statuses {
		column, err := v.callTool("triage_list", object{"status": status, "offset": v.Param("offset"), "limit": 50 / len(statuses)})
		if err != nil {
			return err
		}
		column["status"], columns = status, append(columns, column)
		v.Data["any"] = field[bool](v.Data, "any") || field[float64](column, "total") > 0
	}
	v.Data["columns"] = columns
	return v.render("board", "Fixes")
}

func showFix(v *pageRequest) error {
	v.Section = "fixes"
	fix := object{"triage_id": v.PathValue("id")}
	if err := v.load(toolQuery{"fix", "triage_get", fix}, v.optionalQuery("trail", "triage_list_steps", fix)); err != nil {
		return err
	}
	const shownVersions = 20
	older := max(0, field[float64](v.Data, "fix", "version_no")-shownVersions)
	if err := v.load(v.optionalQuery("history", "triage_list_versions", object{"triage_id": fix["triage_id"], "offset": older})); err != nil {
		return err
	}
	return v.render("fix", codeSpanPattern.ReplaceAllString(field[string](v.Data, "fix", "title"), "$1$2"))
}

// Email is the address that the visitor last gave.
func (v *pageRequest) Email() string { return v.Entered("user_email", v.cookie(emailCookie)) }

// Entered returns what was typed into a field of a form that was refused, or else its stored value.
func (v *pageRequest) Entered(name string, stored any) string {
	if v.PostForm.Has(name) {
		return strings.ReplaceAll(v.PostForm.Get(name), "\r\n", "\n")
	}
	return field[string](stored)
}

func changeFix(v *pageRequest) error {
	arguments := object{"triage_id": v.PathValue("id"), "user_email": v.Param("user_email")}
	tool, err := v.fixTool(arguments)
	if err == nil && tool != "" {
		_, err = v.callTool(tool, arguments)
	}
	if err != nil {
		v.showError(err)
		return showFix(v)
	}
	v.setCookie(emailCookie, v.Param("user_email"), 365*24*3600)
	return v.redirect(v.URL.EscapedPath())
}

// fixTool names the tool that a form asks for, if it asks for any change, and completes its arguments.
func (v *pageRequest) fixTool(arguments object) (string, error) {
	switch action := v.Param("action"); action {
	case "accept":
		return "triage_accept", nil
	case "in_progress", "resolved", "archived":
		arguments["status"], arguments["resolution_note"], arguments["pr_url"] = action, v.Param("resolution_note"), v.Param("pr_url")
		return "triage_update_status", nil
	case "restore":
		arguments["version_no"] = v.Param("version_no")
		return "triage_restore_version", nil
	case "edit":
		return v.editArguments(arguments)
	}
	return "", fault.Invalid("Choose what to do with the fix.")
}

// editArguments sends only the sections that differ from the version that the form showed. The
// others keep whatever a colleague has written since, and their quotations stay tied to
// their traces.
func (v *pageRequest) editArguments(arguments object) (tool string, err error) {
	shown, err := v.callTool("triage_get_version", object{"triage_id": arguments["triage_id"], "version_no": v.Param("version_no")})
	if err != nil {
		return "", err
	}
	shown["title"], shown["severity"] = v.Param("shown_title"), v.Param("shown_severity")
	for _, name := range []string{"title", "severity", "root_cause", "evidence_reasoning", "recommended_action_md"} {
		entered, before := strings.TrimSpace(v.Entered(name, shown[name])), strings.TrimSpace(strings.ReplaceAll(field[string](shown, name), "\r\n", "\n"))
		if entered == "" && before != "" {
			return "", fault.Invalid("A section cannot be left empty. Write what it should say, or restore an earlier version.")
		}
		if entered != before {
			tool, arguments[name] = "triage_update", entered
		}
	}
	return tool, nil
}
