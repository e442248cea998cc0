package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// showSettings shows a project's settings. A user with a project key sees only how to connect.
func showSettings(r *pageRequest) (err error) {
	r.Section = "settings"
	ofOrg := "?limit=1000&org_id=" + field[string](r.Project, "org_id")
	for name, path := range map[string]string{
		"project": "projects/" + r.project.String(), "keys": "keys?limit=1000&project_id=" + r.project.String(),
		"members": "members" + ofOrg, "accounts": "service-accounts" + ofOrg,
	} {
		if r.IsAdmin && err == nil {
			r.Data[name], err = r.administer(http.MethodGet, path, nil)
		}
	}
	if err != nil {
		return err
	}
	return r.render("settings", "Settings")
}

// changeSettings applies a settings form. It shows a new key or token once.
func changeSettings(r *pageRequest) error {
	made, err := r.applySettings(r.PathValue("subject"))
	secret := cmp.Or(field[string](made, "key"), field[string](made, "token"))
	switch {
	case err != nil:
		r.showError(err)
	case secret == "":
		return r.redirect(r.Base + "/settings#" + r.PathValue("subject"))
	}
	r.Data["made"], r.Data["secret"] = made, secret // A redirect would have to carry it.
	return showSettings(r)
}

// applySettings makes the admin call for a settings form, and returns the record that it
// created or changed.
func (r *pageRequest) applySettings(subject string) (object, error) {
	fields := object{"org_id": r.Project["org_id"], "name": r.Param("name")}
	switch subject {
	case "limits":
		return r.setLimits()
	case "keys":
		fields = object{"project_id": r.project, "name": r.Param("name"), "access": r.Param("access")}
	case "members":
		fields = object{"org_id": r.Project["org_id"], "email": r.Param("email")}
	case "service-accounts":
		fields["scopes"] = append([]string{}, r.PostForm["scope"]...)
		if r.Param("projects") != "all" {
			fields["project_ids"] = []ident.ID{r.project}
		}
	default:
		return nil, fault.NotFoundf("There is no such setting.")
	}
	if gone := r.Param("delete"); gone != "" {
		id, _ := ident.Parse(gone) // What is not an id names nothing.
		return r.administer(http.MethodDelete, subject+"/"+id.String(), nil)
	}
	return r.administer(http.MethodPost, subject, fields)
}

// setLimits updates the project's limits and retention. An empty field restores the server's
// default.
func (r *pageRequest) setLimits() (object, error) {
	limits, fields := object{}, object{"retention": nil}
	for _, name := range []string{"sessions", "calls_per_minute", "storage_bytes"} {
		text := strings.TrimSpace(r.Param(name))
		limits[name] = nil
		if text == "" {
			continue
		}
		number, err := strconv.ParseInt(strings.ReplaceAll(text, ",", ""), 10, 64)
		if err != nil {
			return nil, fault.Invalid("%s must be a whole number, not %.40q.", name, text)
		}
		limits[name] = number
	}
	if retention := strings.TrimSpace(r.Param("retention")); retention != "" {
		fields["retention"] = retention
	}
	fields["limits"] = limits
	return r.administer(http.MethodPatch, "projects/"+r.project.String(), fields)
}
