package evaluations

import (
	"github.com/callboard/callboard/tools"
)

// Paging picks a page of evaluations, and within each a page of its two lists.
type Paging struct {
	Offset         int `json:"offset" default:"0" min:"0"`
	Limit          int `json:"limit" default:"20" min:"1" max:"100"`
	ResponseOffset int `json:"response_offset" default:"0" min:"0"`
	ResponseLimit  int `json:"response_limit" default:"20" min:"1" max:"100"`
	RunOffset      int `json:"run_offset" default:"0" min:"0"`
	RunLimit       int `json:"run_limit" default:"20" min:"1" max:"100"`
}

// FirstPage is the default Paging.
var FirstPage = Paging{Limit: 20, ResponseLimit: 20, RunLimit: 20}

// Page is some of a trace's evaluations.
type Page struct {
	Status string `json:"status"`
	// Complete means that the page holds every evaluation, response and run.
	Complete    bool         `json:"complete"`
	Total       int          `json:"total"`
	NextOffset  *int         `json:"next_offset"`
	Evaluations []Evaluation `json:"evaluations"`
}

// Page returns the selected page of all. It ends early at about room bytes, but always makes
// progress.
func (p Paging) Page(all []Evaluation, room int) Page {
	out := Page{Status: "available", Total: len(all), Complete: true}
	page, _ := tools.Page(all, p.Offset, p.Limit)
	for _, e := range page {
		e.ResponseCounts.Total, e.RunCounts.Total = len(e.Responses), len(e.Runs)
		e.Responses, _ = tools.Page(e.Responses, p.ResponseOffset, p.ResponseLimit)
		e.Runs, _ = tools.Page(e.Runs, p.RunOffset, p.RunLimit)
		size := tools.ReplySize(&e)
		if size > room && len(out.Evaluations) > 0 {
			break
		}
		for ; size > room && max(len(e.Responses), len(e.Runs)) > 1; size = tools.ReplySize(&e) {
			e.Responses, e.Runs = e.Responses[:(len(e.Responses)+1)/2], e.Runs[:(len(e.Runs)+1)/2]
		}
		e.ResponseCounts.Returned, e.RunCounts.Returned = len(e.Responses), len(e.Runs)
		out.Complete = out.Complete && len(e.Responses) == e.ResponseCounts.Total && len(e.Runs) == e.RunCounts.Total
		out.Evaluations, room = append(out.Evaluations, e), room-size
	}
	out.Complete = out.Complete && len(out.Evaluations) == len(all)
	out.NextOffset = tools.NextOffset(p.Offset+len(out.Evaluations), len(all))
	return out
}
