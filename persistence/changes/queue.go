package changes

import (
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/persistence/fixes"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// Pending says when a workflow's traces were first and last indexed, scored or removed since the
// detector examined it, by the server's clock.
type Pending struct {
	First wire.Time `json:"first"`
	Last  wire.Time `json:"last"`
}

// Backlog has the workflows that the detector has yet to examine, by their concealed names.
type Backlog map[string]Pending

// AllWorkflows stands in a Backlog for every workflow. It has the form of a digest, so it is no name.
var AllWorkflows = fixes.Digest("")

// Total returns the first and the last time of all the workflows.
func (backlog Backlog) Total() Pending {
	sum := Backlog{}
	for _, p := range backlog {
		sum.merge(AllWorkflows, p)
	}
	return sum[AllWorkflows]
}

// Add notes that some traces of a workflow have just changed.
func (backlog Backlog) Add(workflow string) {
	now := wire.Now()
	backlog.merge(fixes.Conceal("", workflow), Pending{now, now})
}

func (backlog Backlog) merge(workflow string, p Pending) {
	if known, ok := backlog[workflow]; ok {
		p = Pending{min(known.First, p.First), max(known.Last, p.Last)}
	}
	backlog[workflow] = p
}

// Enqueue stores the backlog for the detector, unless it is empty. Each has a key of its own, so
// one that is stored while the detector works is not lost.
func (backlog Backlog) Enqueue(b *persistence.Batch, project ident.ID) {
	if len(backlog) > 0 {
		unique := ident.New(0)
		b.Put(persistence.ChangeQueue.Key(project, unique[:]), backlog)
	}
}

// Queue is the detector's cursor: the sum of the backlogs that were stored when it was read.
type Queue struct {
	Backlog
	keys []persistence.Key
}

// ReadQueue reads a project's queue. It skips a record that is damaged, which Save then removes.
func ReadQueue(r persistence.Reader, project ident.ID) (Queue, error) {
	q := Queue{Backlog: Backlog{}}
	err := r.Scan(persistence.ChangeQueue.Key(project), func(key persistence.Key, value []byte) error {
		q.keys = append(q.keys, slices.Clone(key))
		var backlog Backlog
		if wire.Unmarshal(value, &backlog) == nil {
			for workflow, p := range backlog {
				q.merge(workflow, p)
			}
		}
		return nil
	})
	return q, err
}

// Records returns the number of stored records that the queue was read from.
func (q Queue) Records() int { return len(q.keys) }

// Save replaces the records that were read with one that has what is left of the backlog.
func (q Queue) Save(b *persistence.Batch, project ident.ID) {
	for _, key := range q.keys {
		b.Delete(key)
	}
	q.Enqueue(b, project)
}
