package cli

import (
	"strings"
	"testing"
)

func TestAMemberUpdateChangesOnlyWhatItsFlagsName(t *testing.T) {
	u := userOfNewServer(t)
	shop := u.json("project create shop").Get("id").Str
	u.expectOutput("member create ann@example.com", "editor", "all")
	u.expectFailure("member update ann@example.com", "nothing to change")
	u.expectFailure("member update ann@example.com --role owner", "viewer")
	u.expectFailure("member update ann@example.com --projects shop --all-projects", "together")
	u.expectFailure("member update bob@example.com --role admin", "there is no member")
	for _, step := range []struct{ flags, want string }{
		{"--projects shop", `["editor",["` + shop + `"]]`},
		{"--role viewer", `["viewer",["` + shop + `"]]`},
		{"--projects=", `["viewer",[]]`},
		{"--all-projects", `["viewer",null]`},
	} {
		if got := u.json("member update ANN@example.com " + step.flags).Get("[role,project_ids]|@ugly").Raw; got != step.want {
			t.Errorf("after %s, the role and projects are %s, want %s", step.flags, got, step.want)
		}
	}
}

func TestAPersonalKeyActsAsItsMemberUntilTheyAreRemoved(t *testing.T) {
	u := userOfNewServer(t)
	u.expectFailure("key create --member ann@example.com", "there is no member")
	u.expectOutput("org create other")
	u.expectOutput("member create ann@example.com --org other --role admin")
	u.expectOutput("member create ann@example.com --org default --role viewer")
	key := " --key " + u.json("key create laptop --member ann@example.com").Get("key").Str
	u.expectOutput("key list", "ann@example.com")

	u.expectOutput("call whoami"+key, "ann@example.com", "viewer")
	if strings.Contains(u.expectOutput("call"+key, "triage_list"), "triage_dismiss") {
		t.Error("a viewer is offered a tool that writes")
	}
	u.expectOutput("member update ann@example.com --org default --role editor")
	u.expectOutput("call"+key, "triage_dismiss")
	u.expectOutput("member delete ann@example.com --org default")
	u.expectFailure("call whoami"+key, "does not accept this key")
}

func TestAnAdminsKeyManagesOnlyTheirOrganization(t *testing.T) {
	u := userOfNewServer(t)
	u.expectOutput("member create ann@example.com --role admin")
	asAnn := " --admin-token " + u.json("key create --member ann@example.com").Get("key").Str
	u.expectOutput("org create other")

	u.expectOutput("member create bob@example.com"+asAnn, "default")
	u.expectOutput("project create shop"+asAnn, "default")
	u.expectFailure("member list --org other"+asAnn, "there is no organization")
	u.expectFailure("project update shop --sessions 5"+asAnn, "operator")
	u.expectFailure("status"+asAnn, "operator")
	u.expectOutput("member update ann@example.com --projects shop")
	u.expectFailure("project create another"+asAnn, "all of the organization's projects")
	u.expectOutput("member update ann@example.com --role editor")
	u.expectFailure("member list"+asAnn, "admin role")
	u.expectFailure("member list --admin-token "+u.json("key create --project shop").Get("key").Str, "a personal key")
}
