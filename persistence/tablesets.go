package persistence

import "github.com/callboard/callboard/protocol/ident"

// HasQueuedWork reports whether any of a project's work queues has an entry.
func HasQueuedWork(r Reader, project ident.ID) (bool, error) {
	for _, queue := range []Table{IndexQueue, Removals, Backfills, JudgeTasks, InvestigationQueue, ChangeQueue, Outbox} {
		if found, err := Any(r, queue.Key(project)); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// TraceReferenceRanges returns the ranges of a project's small tables whose old records
// may refer to any trace. They must be purged whenever a trace is.
func TraceReferenceRanges(project ident.ID) (ranges []Range) {
	for _, table := range []Table{JudgeTasks, Fixes, Versions, FixInvestigations, Changes, ChangeQueue} {
		ranges = append(ranges, table.Key(project).Range())
	}
	return ranges
}
