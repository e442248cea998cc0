package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

// showSettings shows a project key only how to connect. The rest is the administrator's.
func showSettings(v *pageRequest) (err error) {
	v.Section = "settings"
	ofOrg := "?limit=1000&org_id=" + field[string](v.Project, "org_id")
	for name, path := range map[string]string{
		"project": "projects/" + v.project.String(), "keys": "keys?limit=1000&project_id=" + v.project.String(),
		"members": "members" + ofOrg, "accounts": "service-accounts" + ofOrg,
	} {
		if v.IsAdmin && err == nil {
			v.Data[name], err = v.administer(http.MethodGet, path, nil)
		}
	}
	if err != nil {
		return err
	}
	return v.render("settings", "Settings")
}

func changeSettings(v *pageRequest) error {
	made, err := v.applySettings(v.PathValue("subject"))
	secret := cmp.Or(field[string](made, "key"), field[string](made, "token"))
	switch {
	case err != nil:
		v.showError(err)
	case secret == "":
		return v.redirect(v.Base + "/settings#" + v.PathValue("subject"))
	}
	v.Data["made"], v.Data["secret"] = made, secret // A redirect would have to carry it.
	return showSettings(v)
}

func (v *pageRequest) applySettings(subject string) (object, error) {
	fields := object{"org_id": v.Project["org_id"], "name": v.Param("name")}
	switch subject {
	case "limits":
		return v.setLimits()
	case "keys":
		fields = object{"project_id": v.project, "name": v.Param("name"), "access": v.Param("access")}
	case "members":
		fields = object{"org_id": v.Project["org_id"], "email": v.Param("email")}
	case "service-accounts":
		if fields["scopes"] = append([]string{}, v.PostForm["scope"]...); v.Param("projects") != "all" {
			fields["project_ids"] = []ident.ID{v.project}
		}
	default:
		return nil, fault.NotFoundf("There is no such setting.")
	}
	if gone := v.Param("delete"); gone != "" {
		id, _ := ident.Parse(gone) // What is not an id names nothing.
		return v.administer(http.MethodDelete, subject+"/"+id.String(), nil)
	}
	return v.administer(http.MethodPost, subject, fields)
}

// setLimits takes an empty field for the server's own limit.
func (v *pageRequest) setLimits() (object, error) {
	limits, fields := object{}, object{"retention": nil}
	for _, name := range []string{"sessions", "calls_per_minute", "storage_bytes"} {
		text := strings.TrimSpace(v.Param(name))
		if limits[name] = nil; text == "" {
			continue
		}
		number, err := strconv.ParseInt(strings.ReplaceAll(text, ",", ""), 10, 64)
		if err != nil {
			return nil, fault.Invalid("%s must be a whole number, not %.40q.", name, text)
		}
		limits[name] = number
	}
	if retention := strings.TrimSpace(v.Param("retention")); retention != "" {
		fields["retention"] = retention
	}
	fields["limits"] = limits
	return v.administer(http.MethodPatch, "projects/"+v.project.String(), fields)
}
