package console

import (
	"math"
	"net/url"
	"strconv"
)

// Offset returns how many rows come before this page. What is not a number is the first page.
func (r *pageRequest) Offset() int {
	offset, _ := strconv.Atoi(r.Param("offset"))
	return min(max(offset, 0), math.MaxInt32)
}

// pageQuery returns the admin API's parameters for this page of a list.
func (r *pageRequest) pageQuery(limit int) url.Values {
	return url.Values{"offset": {strconv.Itoa(r.Offset())}, "limit": {strconv.Itoa(limit)}}
}

// pager says which rows of a list a page has, and links to its neighbours.
type pager struct {
	First, Last, Total float64
	Previous, Next     string
}

// Pager describes this page of a list, given its rows, the size of a page and the size of the list.
// It returns nil if the list has only this page.
func (r *pageRequest) Pager(rows any, size int, total any) *pager {
	offset := r.Offset()
	p := pager{First: float64(offset + 1), Last: float64(offset + len(field[[]any](rows))), Total: field[float64](total)}
	if offset > 0 {
		p.Previous = r.URLWith("offset", float64(max(0, min(offset, int(p.Total))-size)))
	}
	if p.Last < p.Total && p.Last >= p.First {
		p.Next = r.URLWith("offset", p.Last)
	}
	if p.Previous == "" && p.Next == "" {
		return nil
	}
	return &p
}
