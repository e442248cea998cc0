package fixes

import (
	"context"
	"net/mail"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/tools"
)

// authorInput is the argument that says who is making a change.
type authorInput struct {
	Email string `json:"user_email" required:"of keys" maxlen:"254" doc:"The person making the change: a member of the organization, if it has any."`
}

// verify returns the address of whoever is making a change. A person can only act as themselves.
// Any other caller's word is taken, and noted as a claim in the audit log.
func (a authorInput) verify(ctx context.Context, call tools.Call) (string, error) {
	if m := call.Member; m != nil {
		if !isBlank(a.Email) && !strings.EqualFold(strings.TrimSpace(a.Email), m.Email) {
			return "", fault.New(fault.PermissionDenied, "You are %s, and cannot act as %.80q. Leave user_email out.", m.Email, a.Email)
		}
		return m.Email, nil
	}
	email, err := memberAddress(call, "user_email", a.Email)
	audit.Amend(ctx, func(draft *audit.Entry) { draft.Actor.ClaimedEmail = email })
	return email, err
}

// memberAddress checks that an argument is a valid address, and is a member's if the organization
// has any. It returns the address as the member's record has it.
func memberAddress(call tools.Call, argument, given string) (string, error) {
	email := strings.TrimSpace(given)
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email {
		return "", fault.Invalid("%s must be an address such as ann@example.com, not %.80q.", argument, given)
	}
	members := call.Workspace.Members()
	if at := slices.IndexFunc(members, func(m *directory.Member) bool { return strings.EqualFold(m.Email, email) }); at >= 0 {
		return members[at].Email, nil
	}
	if len(members) > 0 {
		return "", fault.Invalid("%q is not a member of this organization. Ask the user for the address that their team knows them by.", email)
	}
	return email, nil
}

// These may stand for an address in the argument assignee.
const (
	nobody = "none"
	caller = "me"
)

// assigneeOf returns the address that the argument assignee means, which is empty for nobody.
// self is the caller's address, if that is known.
func assigneeOf(given, self string) (string, error) {
	switch given = strings.TrimSpace(given); strings.ToLower(given) {
	case nobody:
		return "", nil
	case caller:
		if self == "" {
			return "", fault.Invalid("This key belongs to nobody in particular, so give assignee as an address.")
		}
		return self, nil
	}
	return given, nil
}
