package client

import "github.com/callboard/callboard/protocol/wire"

// A Project is the ids of a project and its organization, and an Endpoint with its key.
type Project struct {
	Endpoint
	ID, OrgID string
}

// CreateOrg makes an organization and returns its id. It needs the admin token.
func (c *Conn) CreateOrg(name string) (string, error) {
	org, err := c.create("orgs", map[string]string{"name": name})
	return org.ID, err
}

// CreateProject makes a project and a key for it. It needs the admin token.
func (c *Conn) CreateProject(orgID, name string) (Project, error) {
	project, err := c.create("projects", map[string]string{"org_id": orgID, "name": name})
	if err != nil {
		return Project{}, err
	}
	key, err := c.create("keys", map[string]string{"project_id": project.ID})
	return Project{Endpoint{c.endpoint.Addr, key.Key}, project.ID, orgID}, err
}

// A Member is a member's id, and an Endpoint with their personal key.
type Member struct {
	Endpoint
	ID string
}

// CreateMember makes a member of an organization, and a personal key for one of its projects. It
// needs the admin token.
func (c *Conn) CreateMember(orgID, projectID, email, role string) (Member, error) {
	member, err := c.create("members", map[string]string{"org_id": orgID, "email": email, "role": role})
	if err != nil {
		return Member{}, err
	}
	key, err := c.create("keys", map[string]string{"project_id": projectID, "member_id": member.ID})
	return Member{Endpoint{c.endpoint.Addr, key.Key}, member.ID}, err
}

type created struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

func (c *Conn) create(collection string, fields map[string]string) (made created, err error) {
	body, err := wire.Marshal(fields)
	if err != nil {
		return made, err
	}
	reply, err := c.do("POST /admin/"+collection, body, jsonHeader)
	if err != nil {
		return made, err
	}
	err = wire.Unmarshal(reply, &made)
	return made, err
}
