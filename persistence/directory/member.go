package directory

import (
	"cmp"
	"net/mail"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/audit"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Role is what a member may do.
type Role string

// The roles. Each may do all that the one before may.
const (
	Viewer Role = "viewer" // Uses the tools and pages that only read.
	Editor Role = "editor" // Also works on fixes and detections, and logs traces and evaluations.
	Admin  Role = "admin"  // Also manages the organization, and reads its audit log.
)

// Member is a person in an organization.
type Member struct {
	ID  ident.ID `json:"id"`
	Org ident.ID `json:"org_id"`
	// Email is in lower case, and unique within the organization.
	Email string `json:"email"`
	Role  Role   `json:"role"`
	// Projects is nil for every project of the organization, and empty for none.
	Projects  *[]ident.ID `json:"project_ids"`
	CreatedAt wire.Time   `json:"created_at"`
}

// Allows reports whether the member may act in the project.
func (m *Member) Allows(project *Project) bool {
	return m.Org == project.Org && listsProject(m.Projects, project.ID)
}

// listsProject reports whether a list has a project. A nil list has all.
func listsProject(list *[]ident.ID, project ident.ID) bool {
	return list == nil || slices.Contains(*list, project)
}

func (m Member) identity() (ident.ID, wire.Time) { return m.ID, m.CreatedAt }
func (Member) asChange() Change                  { return Change{} }
func (m Member) asSubject() audit.Subject {
	return audit.Subject{Org: m.Org, Target: m.ID.String(), TargetName: m.Email}
}

// setDefaultRole makes an editor of a member who was stored before there were roles.
func setDefaultRole(_ *shard, m *Member) {
	if m.Role == "" {
		m.Role = Editor
	}
}

// reportCredentials tells the watchers of each credential of a member who is being saved, since
// those may have lost a project.
func reportCredentials(e *edit, m *Member) {
	for _, c := range credentialsOf(e.shard, m) {
		e.addChange(c.asChange(), false)
	}
}

func (m *Member) check(s *shard) error {
	err := cmp.Or(checkOwner(s.orgs, m.Org, "org_id", "organization"), cleanText(&m.Email, "email"), cleanProjects(s, m.Org, &m.Projects))
	if err != nil {
		return err
	}
	m.Email = strings.ToLower(m.Email)
	if parsed, err := mail.ParseAddress(m.Email); err != nil || parsed.Address != m.Email {
		return fault.Invalid("email must be an address such as ann@example.com, not %.60q.", m.Email)
	}
	if m.Role != Viewer && m.Role != Editor && m.Role != Admin {
		return fault.Invalid("role must be %s, %s or %s, not %.60q.", Viewer, Editor, Admin, m.Role)
	}
	for _, other := range s.members {
		if other.Org == m.Org && other.Email == m.Email && other.ID != m.ID {
			return fault.New(fault.Conflict, "%s is already a member of the organization.", m.Email)
		}
	}
	return nil
}

// credentialsOf returns the credentials that act as a member.
func credentialsOf(s *shard, m *Member) []*Credential {
	return credentials.where(s, func(c *Credential) bool { return c.Member == m.ID })
}
