package auth

import (
	"errors"
	"testing"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhichPrincipalACredentialGives(t *testing.T) {
	ctx, store := t.Context(), must(persistence.OpenInMemory())
	tenants := must(directory.Open(store))
	defer func() { must(0, errors.Join(tenants.Close(), store.Close())) }()
	newProject := func(name string) *directory.Project {
		org := must(tenants.CreateOrg(ctx, directory.Org{Name: name}))
		return must(tenants.CreateProject(ctx, directory.Project{Org: org.ID, Name: name}))
	}
	secretOf := func(_ *directory.Credential, secret string, err error) string { return must(secret, err) }
	own, foreign := newProject("own"), newProject("foreign")
	key := secretOf(tenants.CreateKey(ctx, directory.Credential{Project: own.ID}))
	ingestKey := secretOf(tenants.CreateKey(ctx, directory.Credential{Project: own.ID, Access: directory.Ingest}))
	account := secretOf(tenants.CreateAccount(ctx, directory.Credential{Org: own.Org, Name: "robot", Scopes: directory.AllScopes}))

	for name, c := range map[string]struct {
		secrets []string
		project string
		purpose Purpose
		want    error
	}{
		"a key":                      {[]string{key}, "", ForMCP, nil},
		"a key that names another":   {[]string{key}, foreign.ID.String(), ForIngest, nil},
		"a key behind a proxy":       {[]string{"the proxy's token", key}, "", ForMCP, nil},
		"no secret":                  {[]string{""}, "", ForMCP, errKeyRequired},
		"a malformed secret":         {[]string{"junk"}, "", ForMCP, ErrInvalidKey},
		"an unknown key":             {[]string{key[:len(key)-8] + "00000000"}, "", ForMCP, ErrInvalidKey},
		"an ingest key":              {[]string{ingestKey}, "", ForIngest, nil},
		"an ingest key on MCP":       {[]string{ingestKey}, "", ForMCP, errIngestOnly},
		"an account":                 {[]string{account}, " " + own.ID.String(), ForMCP, nil},
		"an account that ingests":    {[]string{account}, own.ID.String(), ForIngest, errReadOnly},
		"an account with no project": {[]string{account}, "", ForMCP, errProjectRequired},
		"a foreign project":          {[]string{account}, foreign.ID.String(), ForMCP, errProjectDenied},
		"a missing project":          {[]string{account}, ident.New(0).String(), ForMCP, errProjectDenied},
	} {
		caller, err := NewCaller(c.project, c.secrets...)
		if err == nil {
			who, refusal := Authenticate(tenants, caller, c.purpose)
			if err = refusal; err == nil && (who.Project.ID != own.ID || who.Credential.Digest != caller.Digest) {
				t.Errorf("%s: got the principal %+v", name, who)
			}
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAnEmptySecretIsNeverTheAdminToken(t *testing.T) {
	if !IsAdminToken("token", "token") || IsAdminToken("toke", "token") || IsAdminToken("", "") {
		t.Error("the wrong secrets were accepted")
	}
}
