package catalog

import (
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/tools"
)

var projectKey = &directory.Credential{}

func serviceAccount(scopes directory.Scopes) *directory.Credential {
	return &directory.Credential{Access: directory.Account, Scopes: scopes}
}

func listing(t *testing.T, selection string, credential *directory.Credential) *tools.Listing {
	t.Helper()
	catalog, err := tools.NewCatalog(All(), selection)
	if err != nil {
		t.Fatal(err)
	}
	return catalog.For(tools.Principal{Credential: credential})
}

func TestASelectionDecidesHowManyToolsEachCredentialHas(t *testing.T) {
	for selection, want := range map[string][2]int64{
		"default": {30, 20}, "hosted": {26, 16}, "hosted,aggregate": {27, 17}, "hosted,-log_trace": {25, 16}, "-list_fields": {29, 19},
	} {
		count := func(credential *directory.Credential) int64 {
			return gjson.GetBytes(listing(t, selection, credential).JSON, "#").Int()
		}
		if got := [2]int64{count(projectKey), count(serviceAccount(directory.AllScopes))}; got != want {
			t.Errorf("%s gives a key and an account %v tools, want %v", selection, got, want)
		}
	}
}

func TestGroupsOfTraceValuesNeedBothScopes(t *testing.T) {
	queries := []string{"aggregate", "explain_difference", "get_conversation", "list_fields"}
	for scopes, want := range map[directory.Scopes][]string{
		directory.ReadAnalytics:                        nil,
		directory.ReadTraces:                           {"get_conversation", "list_fields"},
		directory.ReadTraces | directory.ReadAnalytics: queries,
	} {
		listed := listing(t, "default", serviceAccount(scopes))
		got := slices.DeleteFunc(slices.Clone(queries), func(name string) bool { return listed.Find(name) == nil })
		if !slices.Equal(got, want) {
			t.Errorf("%v gives %v, want %v", scopes.Names(), got, want)
		}
	}
}

// A client puts the whole list in its model's context, in every conversation.
func TestTheDefaultListIsUnder32KB(t *testing.T) {
	const limit, envelope = 32_000, 200 // The envelope is the JSON-RPC reply around the list.
	if size := len(listing(t, "default", projectKey).JSON) + envelope; size >= limit {
		t.Errorf("tools/list takes %d bytes, want under %d: shorten a description", size, limit)
	}
}
