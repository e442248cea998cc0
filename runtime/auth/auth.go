// Package auth turns a credential into a principal: who is calling, and in which project.
// It reads the directory and keeps no state. Its errors are *httperror.Error. It imports
// tools and the packages below it.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/runtime/httperror"
	"github.com/callboard/callboard/tools"
)

// Caller is who a request says it is from. It holds no secret, so it may cross between nodes.
type Caller struct {
	Digest directory.Digest
	// Project is the x-project-id header, or empty.
	Project string
}

// Purpose is what a caller wants to do.
type Purpose uint8

// The purposes that a credential may be refused for.
const (
	ForMCP Purpose = iota
	ForIngest
	ForExport
)

// Identity is the part of a principal that may cross between nodes.
type Identity struct {
	Org         ident.ID
	Project     ident.ID
	ProjectName string
	Access      directory.Access
}

// ErrInvalidKey refuses a secret that is unknown, deleted or malformed.
var ErrInvalidKey = httperror.New(http.StatusUnauthorized, "Invalid API key")

var (
	errKeyRequired     = httperror.New(http.StatusUnauthorized, "API key required")
	errProjectRequired = httperror.New(http.StatusBadRequest, "x-project-id header required")
	errProjectDenied   = httperror.New(http.StatusForbidden, "Project not allowed")
	errIngestOnly      = httperror.New(http.StatusForbidden, "This key may only send traces: use a key with full access for MCP")
	errReadOnly        = httperror.New(http.StatusForbidden, "A service account may only read: use a project key to send traces")
	errViewer          = httperror.New(http.StatusForbidden, "This is a viewer's key, which may only read: sending traces needs the editor role")
	errOnlyMCP         = httperror.New(http.StatusUnauthorized, "An OAuth token is valid only for /mcp: use a key here")
)

// NewCaller reads the secrets that a request bears, any of which may be empty. It takes
// the first that is shaped like a key, since a proxy may add a token of its own.
func NewCaller(project string, secrets ...string) (Caller, error) {
	refusal := errKeyRequired
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		if digest, ok := directory.DigestOf([]byte(secret)); ok {
			return Caller{Digest: digest, Project: project}, nil
		}
		refusal = ErrInvalidKey
	}
	return Caller{}, refusal
}

// Authenticate returns the principal of a caller, as the directory has it now.
func Authenticate(tenants *directory.Directory, caller Caller, purpose Purpose) (who tools.Principal, err error) {
	var known bool
	who.Credential, who.Member, known = Identify(tenants, caller.Digest)
	if known && who.Credential.Access == directory.SignIn && who.Member == nil {
		who.Credential, known = tenants.Credential(who.Credential.Parent) // It acts as the key that made it.
	}
	if !known {
		return tools.Principal{}, ErrInvalidKey
	}
	if err := checkPurpose(who, purpose); err != nil {
		return tools.Principal{}, err
	}
	id := who.Credential.Project
	if id.IsZero() && caller.Project == "" {
		return tools.Principal{}, errProjectRequired
	} else if id.IsZero() {
		id, _ = ident.Parse(strings.TrimSpace(caller.Project)) // What is not an id names no project.
	}
	who.Project, known = tenants.Project(id)
	switch {
	case !known && id == who.Credential.Project && !id.IsZero():
		return tools.Principal{}, ErrInvalidKey
	case !known || !tenants.Allows(who.Credential, who.Project):
		return tools.Principal{}, errProjectDenied
	}
	who.Ingesting = purpose == ForIngest
	return who, nil
}

// Identify returns the credential that a digest authenticates, and the member that it stands for,
// who may be nil.
func Identify(tenants *directory.Directory, digest directory.Digest) (credential *directory.Credential, member *directory.Member, known bool) {
	credential, known = tenants.Authenticate(digest)
	if known && !credential.Member.IsZero() {
		member, known = tenants.Member(credential.Member)
	}
	return credential, member, known
}

// checkPurpose refuses a credential that is not for a purpose.
func checkPurpose(who tools.Principal, purpose Purpose) error {
	switch access := who.Credential.Access; {
	case access == directory.Granted && purpose != ForMCP:
		return errOnlyMCP
	case access == directory.Ingest && purpose != ForIngest:
		return errIngestOnly
	case access == directory.Account && purpose == ForIngest:
		return errReadOnly
	case who.IsReadOnly() && purpose == ForIngest:
		return errViewer
	}
	return nil
}

// IdentityOf describes a principal that has a credential.
func IdentityOf(who tools.Principal) Identity {
	return Identity{Org: who.Project.Org, Project: who.Project.ID, ProjectName: who.Project.Name, Access: who.Credential.Access}
}

// IsAdminToken reports whether a secret is the admin token. It compares hashes, so that
// not even the token's length shows in the time taken.
func IsAdminToken(secret, token string) bool {
	got, want := sha256.Sum256([]byte(secret)), sha256.Sum256([]byte(token))
	return secret != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
