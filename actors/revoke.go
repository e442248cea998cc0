package actors

import (
	"errors"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/tools/workspace"
)

// allows reports whether a credential and a project exist, and belong together.
func (t *Tree) allows(credentialID, projectID ident.ID) bool {
	credential, known := t.directory.Credential(credentialID)
	project, exists := t.directory.Project(projectID)
	return known && exists && t.directory.Allows(credential, project)
}

// onChange ends what an edit or a deletion no longer allows, before the admin API
// answers, and has the workers look at a changed alert. Limits need nothing here: each admission reads them from the directory.
func (t *Tree) onChange(change directory.Change) {
	s := t.shardOf(change.Org)
	switch {
	case !change.Alert.IsZero():
		if !change.Deleted {
			t.wakeWorkers(change.Project, workspace.Monitor, workspace.Notifier)
		}
	case !change.Credential.IsZero():
		for _, p := range s.projects.values() {
			if p.orgID == change.Org && !t.allows(change.Credential, p.id) {
				t.revoke(p, change.Credential)
			}
		}
	case change.Deleted && !change.Project.IsZero():
		if p := s.projects.get(change.Project); p != nil {
			t.tell(p.pid, stop{})
			<-p.stopped
		}
	}
}

// wakeWorkers starts a project if it is not running, and wakes some of its workers.
func (t *Tree) wakeWorkers(project ident.ID, names ...string) {
	record, exists := t.directory.Project(project)
	if !exists {
		return
	}
	_ = t.inProject(record, func(p *projectRef) error { // After a drain, the next start finds the work.
		for _, name := range names {
			t.tell(p.pid, wakeWorker{name})
		}
		return nil
	})
}

// revoke ends a credential's sessions and calls in one project.
func (t *Tree) revoke(p *projectRef, credential ident.ID) {
	err := retry(func() error {
		m := revoke{newReply[[]*Session](), credential}
		sessions, err := ask(t, p.actorRef, m, m.reply)
		for _, session := range sessions {
			err = errors.Join(err, t.Close(session))
		}
		return err
	})
	if errors.Is(err, ErrFailed) {
		t.config.Log.Error("the sessions of a revoked credential will end only at their idle timeout", "project", p.id)
	}
}
