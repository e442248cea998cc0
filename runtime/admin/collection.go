package admin

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
)

// collection describes one kind of record, and serves its routes.
type collection[T any] struct {
	// kind starts the actions of the audit log, as in "project.delete".
	path, noun, kind string
	// createOnly are the fields that only POST takes, and editable those that PATCH takes too.
	createOnly, editable []string
	// nonNullable are fields that POST does not take as null, which could mean all or nothing.
	nonNullable []string
	// operatorOnly lists the fields, and the methods, that a member may not use.
	operatorOnly []string
	// defaults holds the defaults of a new record.
	defaults T
	// filters are the query parameters that narrow a list. One whose name ends in _id is given a UUID.
	filters map[string]func(*T, string) bool

	id    func(*T) ident.ID
	owner func(*T) owner
	// isOwn, if it is set, opens a record to a caller who is not an admin.
	isOwn  func(caller, *T) bool
	all    func() []*T
	get    func(ident.ID) (*T, bool)
	create func(context.Context, T) (made *T, secret string, err error)
	update func(context.Context, ident.ID, func(*T) error) (*T, error)
	remove func(context.Context, ident.ID) error
	// validate, if it is set, checks the given fields of a record that is about to be saved.
	validate func(record *T, given fields) error
	// view gives the public form. The secret is empty except on creation.
	view func(record *T, secret string) any

	log *slog.Logger
}

// mount adds the collection's routes.
func (c *collection[T]) mount(r *router) {
	c.log = r.log.With("kind", c.noun)
	all, one := methods{http.MethodGet: c.serveList}, methods{http.MethodGet: c.serveGet, http.MethodDelete: c.serveDelete}
	if c.create != nil {
		all[http.MethodPost] = c.serveCreate
	}
	if c.update != nil {
		one[http.MethodPatch] = c.serveUpdate
	}
	r.route(c.path, all)
	r.route(c.path+"/{id}", one)
}

// admit refuses a caller who may not use the collection at all, or not with the request's method
// or one of the given fields.
func (c *collection[T]) admit(request *routedRequest, given fields) error {
	if !request.caller.isAdmin() && c.isOwn == nil {
		return errAdminOnly
	}
	for _, name := range c.operatorOnly {
		if _, sets := given[name]; sets && !request.caller.isOperator() {
			return fault.New(fault.PermissionDenied, "Only the server's operator may set %s.", name)
		} else if name == request.Method && !request.caller.isOperator() {
			return errOperatorOnly
		}
	}
	return nil
}

// shows reports whether a caller may see and change a record.
func (c *collection[T]) shows(by caller, record *T) bool {
	return by.manages(c.owner(record)) || c.isOwn != nil && c.isOwn(by, record)
}

// readBody reads the allowed fields of a request that the caller may make.
func (c *collection[T]) readBody(request *routedRequest, allowed []string) (fields, error) {
	if err := c.admit(request, nil); err != nil {
		return nil, err
	}
	given, err := readFields(request, allowed)
	if err != nil {
		return nil, err
	}
	return given, c.admit(request, given)
}

// apply sets the given fields of a record, and checks that it is then valid and the caller's to manage.
func (c *collection[T]) apply(by caller, given fields, record *T) error {
	if err := given.mergeInto(record); err != nil {
		return err
	}
	if err := by.checkOwner(c.owner(record)); err != nil || c.validate == nil {
		return err
	}
	return c.validate(record, given)
}

func (c *collection[T]) serveCreate(ctx context.Context, request *routedRequest) (any, error) {
	given, err := c.readBody(request, slices.Concat(c.createOnly, c.editable))
	if err != nil {
		return nil, err
	}
	for _, name := range c.nonNullable {
		if given[name].Kind() == 'n' {
			return nil, fault.Invalid("%s cannot be null: leave it out for all, or give a list.", name)
		}
	}
	if member := request.caller.member; member != nil && given["org_id"] == nil && slices.Contains(c.createOnly, "org_id") {
		given["org_id"] = wire.AppendString(nil, member.Org.String())
	}
	record := c.defaults
	if err := c.apply(request.caller, given, &record); err != nil {
		return nil, err
	}
	made, secret, err := c.create(request.caller.audited(ctx, c.kind+".create", given), record)
	if errors.Is(err, directory.ErrRepeated) && c.shows(request.caller, made) {
		return action{c.view(made, "")}, nil
	} else if err != nil {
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
	given, err := c.readBody(request, append(slices.Clip(c.editable), expectedField))
	if err != nil {
		return nil, err
	}
	expected := given[expectedField]
	delete(given, expectedField)
	record, err = c.update(request.caller.audited(ctx, c.kind+".update", given), c.id(record), func(next *T) error {
		if err := checkExpected(expected, c.view(next, "")); err != nil {
			return err
		}
		return c.apply(request.caller, given, next)
	})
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
	if err := c.remove(request.caller.audited(ctx, c.kind+".delete", nil), c.id(record)); err != nil {
		return nil, err
	}
	c.log.Info("deleted", "id", c.id(record))
	return struct{}{}, nil
}

// find returns the record that the request's path names, if the caller may see it.
func (c *collection[T]) find(request *routedRequest) (*T, error) {
	if !request.caller.isAdmin() && c.isOwn == nil {
		return nil, errAdminOnly
	}
	id, ok := ident.Parse(request.id)
	if !ok {
		return nil, fault.NotFoundf("There is no such %s: an id is a UUID.", c.noun)
	}
	record, ok := c.get(id)
	if !ok || !c.shows(request.caller, record) {
		return nil, fault.NotFoundf("There is no %s %s.", c.noun, id)
	}
	return record, c.admit(request, nil)
}
