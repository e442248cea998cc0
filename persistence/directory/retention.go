package directory

import (
	"context"
	"time"

	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Expiry is the stored state that keeps a project's expired traces expired when its
// retention changes. Only the directory writes it.
//
// Expired traces are hidden at once and deleted later, so a cutoff computed from the
// present retention alone would show them again when that is raised. Instead, every
// change of retention first saves the cutoff that the old one had reached. The server's
// retention is stored too, because the process that changes it is not the one that knew
// the old value.
type Expiry struct {
	// MinCutoff is the cutoff at the last change of retention, in Unix nanoseconds.
	// It is zero if nothing could have expired by then.
	MinCutoff int64 `json:"min_cutoff,omitzero,string"`
	// Inherited is the server's retention, while the project has none of its own.
	Inherited Duration `json:"inherited_retention,omitzero"`
}

// retention returns the retention in force. Zero keeps everything.
func (p *Project) retention() time.Duration {
	if p.Retention != nil {
		return time.Duration(*p.Retention)
	}
	return time.Duration(p.Expiry.Inherited)
}

// cutoff returns the project's cutoff at a moment. A saved cutoff that lies in the future
// came from a wrong clock, and is ignored: it would expire each trace as it arrived.
func (p *Project) cutoff(now wire.Time) wire.Time {
	cutoff := wire.Earliest
	if saved := wire.Time(p.Expiry.MinCutoff); saved > 0 && saved <= now {
		cutoff = saved
	}
	if retention := p.retention(); retention > 0 {
		cutoff = max(cutoff, now.Add(-retention))
	}
	return cutoff
}

// Cutoff returns the time before which a trace's last arrival makes it expired. No
// change of retention moves it back. It is wire.Earliest if nothing has expired, or if
// there is no such project.
func (d *Directory) Cutoff(project ident.ID) wire.Time {
	s := d.shard(project.Slot())
	s.mu.RLock()
	defer s.mu.RUnlock()
	if cutoff, paused := s.pausedCutoffs[project]; paused {
		return cutoff
	}
	if record, ok := s.projects[project]; ok {
		return record.cutoff(wire.Now())
	}
	return wire.Earliest
}

// SetDefaultRetention sets the retention of the projects that have none of their own.
// Until it is called they keep the one that was stored, and new ones keep everything.
// It writes only to the projects whose retention changes.
func (d *Directory) SetDefaultRetention(ctx context.Context, retention time.Duration) error {
	outdated := func(p *Project) bool { return p.Retention == nil && p.retention() != retention }
	for _, number := range d.ownedShards {
		err := d.commit(ctx, number.FirstSlot(), func(e *edit) error {
			e.shard.defaultRetention = Duration(retention)
			for _, project := range projects.where(e.shard, outdated) {
				projects.put(e, new(*project))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// setExpiry fills in the Expiry of a project that is about to be stored. If its retention
// changes, its cutoff is paused until the edit ends. Otherwise a trace could expire
// during the commit, later than the cutoff that is saved, and then come back.
func setExpiry(e *edit, next *Project) {
	s := e.shard
	next.Expiry = Expiry{}
	if next.Retention == nil {
		next.Expiry.Inherited = s.defaultRetention
	}
	previous, exists := s.projects[next.ID]
	if !exists {
		return
	}
	if next.retention() == previous.retention() {
		next.Expiry.MinCutoff = previous.Expiry.MinCutoff
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	cutoff := previous.cutoff(wire.Now())
	s.pausedCutoffs[next.ID] = cutoff
	next.Expiry.MinCutoff = int64(max(cutoff, 0))
}
