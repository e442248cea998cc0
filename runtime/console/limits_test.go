package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/callboard/callboard/runtime/server/servertest"
)

func TestAKeysPageIsOneCallOfTheProjectsBudget(t *testing.T) {
	v := start(t)
	project := v.server.NewProject()
	v.server.Admin(http.MethodPatch, "/admin/projects/"+project.ID, object{"limits": object{"calls_per_minute": 3}})
	key, admin := v.signedInAs(project.Key), v.signedInAs(servertest.AdminToken)
	admin.expectPage(admin.get(base(project)+"/"), http.StatusOK)
	key.expectPage(key.get(base(project)+"/"), http.StatusOK)
	key.expectPage(key.get(base(project)+"/detections"), http.StatusOK)
	equal(t, "the project of the third call", project.Call("whoami", nil).Get("project_id").Str, project.ID)

	page := key.get(base(project) + "/traces")
	key.expectPage(page, http.StatusTooManyRequests, "its 3 calls", "loads again")
	equal(t, "the page's reloading", page.Header.Get("Refresh") != "" && page.Header.Get("Retry-After") != "", true)
	form := key.post(base(project)+"/fixes/1", url.Values{"action": {"accept"}})
	key.expectPage(form, http.StatusTooManyRequests, "send the form again")
	equal(t, "the form's reloading", form.Header.Get("Refresh"), "")
	admin.expectPage(admin.get(base(project)+"/traces"), http.StatusOK)
}

func TestAKeyCannotUseAWithheldToolThroughTheConsole(t *testing.T) {
	v := start(t, "--tools", "all,-triage_update_status,-search_traces,-triage_list_versions,-triage_list_steps,-get_detection_trend")
	project := v.server.NewProject()
	fix, key, admin := base(project)+"/fixes/"+newFix(t, project), v.signedInAs(project.Key), v.signedInAs(servertest.AdminToken)
	dismissal := url.Values{"action": {"archived"}, "user_email": {email}}
	key.expectPage(key.post(fix, dismissal), http.StatusForbidden, "triage_update_status")
	key.expectPage(key.get(base(project)+"/traces"), http.StatusForbidden, "search_traces")
	equal(t, "the dismissed fixes", project.Call("triage_list", object{"status": "archived"}).Get("total").Raw, "0")
	for _, page := range []string{fix, base(project) + "/", base(project) + "/detections"} {
		key.expectPage(key.get(page), http.StatusOK)
	}
	admin.expectPage(admin.post(fix, dismissal), http.StatusSeeOther)
}

func TestIncidentsAreWithheldOnlyByChoice(t *testing.T) {
	for selection, status := range map[string]int{"default": http.StatusOK, "-list_incidents": http.StatusForbidden, "ping": http.StatusForbidden} {
		v := start(t, "--tools="+selection)
		project := v.server.NewProject()
		v.expectPage(v.signedInAs(project.Key).get(base(project)+"/incidents"), status)
	}
}

func TestByDefaultOnlyASharedKeyCannotChangeADetection(t *testing.T) {
	v := start(t, "--tools=default")
	project := v.server.NewProject()
	page, pause := base(project)+"/detections/"+project.Call("list_detections", nil).Get("detections.0.id").Str, url.Values{"form": {"state"}, "action": {"pause"}}
	v.expectPage(v.signedInAs(project.Key).post(page, pause), http.StatusForbidden, "update_detection")
	v.expectPage(v.signedInAs(project.NewMember(email, "editor").Key).post(page, pause), http.StatusSeeOther)
}
