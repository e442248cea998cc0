package admin

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
)

const defaultPageSize = 100

// collection describes one kind of record, and serves its routes.
type collection[T any] struct {
	path, noun string
	// createOnly are the fields that only POST takes, and editable those that PATCH takes too.
	createOnly, editable []string
	// nonNullable are fields that POST does not take as null, which could mean all or nothing.
	nonNullable []string
	// defaults holds the defaults of a new record.
	defaults T
	// filters are the query parameters that narrow a list.
	filters map[string]func(*T, ident.ID) bool

	id     func(*T) ident.ID
	all    func() []*T
	get    func(ident.ID) (*T, bool)
	create func(context.Context, T) (made *T, secret string, err error)
	update func(context.Context, ident.ID, func(*T) error) (*T, error)
	remove func(context.Context, ident.ID) error
	// view gives the public form. The secret is empty except on creation.
	view func(record *T, secret string) any

	log *slog.Logger
}

// mount adds the collection's routes.
func (c *collection[T]) mount(r *router) {
	c.log = r.log.With("kind", c.noun)
	one := methods{http.MethodGet: c.serveGet, http.MethodDelete: c.serveDelete}
	if c.update != nil {
		one[http.MethodPatch] = c.serveUpdate
	}
	r.route(c.path, methods{http.MethodGet: c.serveList, http.MethodPost: c.serveCreate})
	r.route(c.path+"/{id}", one)
}

func (c *collection[T]) serveCreate(ctx context.Context, request *routedRequest) (any, error) {
	given, err := readFields(request, slices.Concat(c.createOnly, c.editable))
	if err != nil {
		return nil, err
	}
	for _, name := range c.nonNullable {
		if given[name].Kind() == 'n' {
			return nil, fault.Invalid("%s cannot be null: leave it out for all, or give a list.", name)
		}
	}
	record := c.defaults
	if err := given.mergeInto(&record); err != nil {
		return nil, err
	}
	made, secret, err := c.create(ctx, record)
	if err != nil {
		return nil, err
	}
	c.log.Info("created", "id", c.id(made))
	return c.view(made, secret), nil
}

func (c *collection[T]) serveGet(_ context.Context, request *routedRequest) (any, error) {
	record, err := c.find(request)
	if err != nil {
		return nil, err
	}
	return c.view(record, ""), nil
}

func (c *collection[T]) serveUpdate(ctx context.Context, request *routedRequest) (any, error) {
	record, err := c.find(request)
	if err != nil {
		return nil, err
	}
	given, err := readFields(request, c.editable)
	if err != nil {
		return nil, err
	}
	record, err = c.update(ctx, c.id(record), func(next *T) error { return given.mergeInto(next) })
	if err != nil {
		return nil, err
	}
	c.log.Info("updated", "id", c.id(record), "fields", given.names())
	return c.view(record, ""), nil
}

func (c *collection[T]) serveDelete(ctx context.Context, request *routedRequest) (any, error) {
	record, err := c.find(request)
	if err != nil {
		return nil, err
	}
	if err := c.remove(ctx, c.id(record)); err != nil {
		return nil, err
	}
	c.log.Info("deleted", "id", c.id(record))
	return struct{}{}, nil
}

// find returns the record that the request's path names.
func (c *collection[T]) find(request *routedRequest) (*T, error) {
	id, ok := ident.Parse(request.id)
	if !ok {
		return nil, fault.NotFoundf("There is no such %s: an id is a UUID.", c.noun)
	}
	record, ok := c.get(id)
	if !ok {
		return nil, fault.NotFoundf("There is no %s %s.", c.noun, id)
	}
	return record, nil
}

// page is the body of a list.
type page struct {
	Items []any `json:"items"`
	Total int   `json:"total"`
}

func (c *collection[T]) serveList(_ context.Context, request *routedRequest) (any, error) {
	query, err := queryOf(request)
	if err != nil {
		return nil, err
	}
	offset, limit, err := TakePagination(query)
	if err != nil {
		return nil, err
	}
	records, err := c.filter(c.all(), query)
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
		id, ok := ident.Parse(query.Get(name))
		if !ok {
			return nil, fault.Invalid("%s must be a UUID.", name)
		}
		records = slices.DeleteFunc(records, func(record *T) bool { return !matches(record, id) })
	}
	return records, nil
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
