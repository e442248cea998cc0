package admin

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

const defaultPageSize = 100

// page is the body of a list.
type page struct {
	Items []any `json:"items"`
	Total int   `json:"total"`
}

func (c *collection[T]) serveList(_ context.Context, request *routedRequest) (any, error) {
	if err := c.admit(request, nil); err != nil {
		return nil, err
	}
	query, err := queryOf(request)
	if err != nil {
		return nil, err
	}
	offset, limit, err := TakePagination(query)
	if err != nil {
		return nil, err
	}
	records, err := c.filter(slices.DeleteFunc(c.all(), func(record *T) bool { return !c.shows(request.caller, record) }), query)
	if err != nil {
		return nil, err
	}
	listed := page{Total: len(records)}
	records = records[min(offset, len(records)):]
	for _, record := range records[:min(limit, len(records))] {
		listed.Items = append(listed.Items, c.view(record, ""))
	}
	return listed, nil
}

// filter returns the records that match every parameter of the query.
func (c *collection[T]) filter(records []*T, query url.Values) ([]*T, error) {
	for name := range query {
		matches, known := c.filters[name]
		if !known {
			return nil, fault.Invalid("%s has no parameter %.60q.", c.path, name)
		}
		value := query.Get(name)
		if strings.HasSuffix(name, "_id") {
			id, err := parseID(name, value)
			if err != nil {
				return nil, err
			}
			value = id.String()
		}
		records = slices.DeleteFunc(records, func(record *T) bool { return !matches(record, value) })
	}
	return records, nil
}

// parseID reads the UUID that a parameter has.
func parseID(name, value string) (ident.ID, error) {
	id, ok := ident.Parse(value)
	if !ok {
		return id, fault.Invalid("%s must be a UUID.", name)
	}
	return id, nil
}

// byID returns a filter that compares one of a record's ids with its parameter.
func byID[T any](idOf func(*T) ident.ID) func(*T, string) bool {
	return func(record *T, wanted string) bool { return idOf(record).String() == wanted }
}

// queryOf parses the query, and refuses one with a malformed parameter.
func queryOf(request *routedRequest) (url.Values, error) {
	query, err := url.ParseQuery(request.Query)
	if err != nil {
		return nil, fault.Invalid("The query string is malformed: %.100v.", err)
	}
	return query, nil
}

// TakePagination removes a list's offset and limit from its query, and returns them.
func TakePagination(query url.Values) (offset, limit int, err error) {
	if limit, err = takeCount(query, "limit", defaultPageSize); err == nil {
		offset, err = takeCount(query, "offset", 0)
	}
	return offset, limit, err
}

// takeCount removes a number from the query and returns it, or otherwise if it is absent.
func takeCount(query url.Values, name string, otherwise int) (int, error) {
	text := query.Get(name)
	query.Del(name)
	if text == "" {
		return otherwise, nil
	}
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return 0, fault.Invalid("%s must be a whole number, 0 or more.", name)
	}
	return count, nil
}
