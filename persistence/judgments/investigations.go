package judgments

import (
	"slices"

	"github.com/callboard/callboard/persistence"
	"github.com/callboard/callboard/protocol/ident"
)

// RequestInvestigation asks the investigator to look at the project's incidents again.
// Each request has a key of its own, so one that arrives during a pass is not lost.
func RequestInvestigation(b *persistence.Batch, project ident.ID) {
	unique := ident.New(0)
	b.Set(persistence.InvestigationQueue.Key(project, unique[:]), nil)
}

// InvestigationRequest is one stored result of RequestInvestigation.
type InvestigationRequest struct{ key persistence.Key }

// InvestigationRequests returns the project's pending requests.
func InvestigationRequests(r persistence.Reader, project ident.ID) (requests []InvestigationRequest, err error) {
	err = r.Scan(persistence.InvestigationQueue.Key(project), func(key persistence.Key, _ []byte) error {
		requests = append(requests, InvestigationRequest{slices.Clone(key)})
		return nil
	})
	return requests, err
}

// Delete removes a request that has been served.
func (q InvestigationRequest) Delete(b *persistence.Batch) { b.Delete(q.key) }
