package cli

import "testing"

func TestAuditListsWhoChangedWhatNewestFirst(t *testing.T) {
	u := userOfNewServer(t)
	u.expectOutput("member create ann@example.com --role admin")
	asAnn := " --admin-token " + u.json("key create --member ann@example.com").Get("key").Str
	u.expectOutput("project create shop" + asAnn)
	key := u.json("key create laptop --project shop" + asAnn).Get("id").Str
	u.expectOutput("key delete laptop")

	for flags, want := range map[string]string{
		"--limit 3":                   `["key.delete","key.create","project.create"]`,
		"--limit 1 --offset 2":        `["project.create"]`,
		"--actor ann@example.com":     `["key.create","project.create"]`,
		"--action member.create":      `["member.create"]`,
		"--target " + key:             `["key.delete","key.create"]`,
		"--project shop --offset 1":   `["key.create","project.create"]`,
		"--actor nobody@example.com":  `[]`,
		"--action key.delete" + asAnn: `["key.delete"]`,
	} {
		if got := u.json("audit " + flags).Get("items.#.action|@ugly").Raw; got != want {
			t.Errorf("audit %s lists %s, want %s", flags, got, want)
		}
	}
	u.expectOutput("audit --actor ann@example.com --limit 1", "ann@example.com", "key.create", "shop", "laptop", "--offset 1")
	u.expectOutput("audit --action key.delete", "admin_token")
	u.expectOutput("audit --action backup", "No entries")
	u.expectFailure("audit --project nowhere", "there is no project")
}
