package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// object is a JSON object: a tool's arguments or result, or an admin record.
type object = map[string]any

// pageRequest is one request for a page. Templates read its exported fields and methods by
// name.
type pageRequest struct {
	*console
	*http.Request
	w      http.ResponseWriter
	status int
	// keyProject is the project of the user's key, and project is the one that the page shows.
	keyProject, project ident.ID
	key                 *auth.Caller // Nil for the administrator.

	SignedIn, IsAdmin bool
	// Project is whoami's result, and Base the path of its pages.
	Project object
	Base    string
	// Title is the page's title, and Section the highlighted item of the navigation.
	Title, Section string
	// Problem is the error message to show, if any.
	Problem string
	// Data holds the results that the template shows, by name.
	Data object
}

// callTool runs a tool in the page's project. It is not charged to the budget, since
// [pageRequest.authorize] has charged the page.
func (r *pageRequest) callTool(tool string, arguments object) (object, error) {
	if !r.mayCall(tool) {
		return nil, fault.New(fault.PermissionDenied, "This needs the tool %s, which this server does not offer to project keys.", tool)
	}
	return r.callToolWithLimits(actors.ConcurrencyLimited, tool, arguments)
}

// mayCall reports whether the user may call a tool.
func (r *pageRequest) mayCall(tool string) bool { return r.IsAdmin || !r.IsToolDisabled(tool) }

// callToolWithLimits runs a tool and decodes its result. The limits apply to a user with a
// key, and none to the administrator.
func (r *pageRequest) callToolWithLimits(limits actors.LimitMode, tool string, arguments object) (result object, err error) {
	if r.IsAdmin {
		limits = actors.Unlimited
	}
	encoded, err := wire.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	call := &dispatch.ToolRequest{Tool: tool, Arguments: encoded, Key: r.key, Limits: limits}
	response, err := r.Core.Do(r.Context(), dispatch.Request{Op: dispatch.OpCallToolAsProject, ID: r.project, Tool: call})
	if err != nil {
		return nil, err
	}
	return result, wire.Unmarshal(response.Body, &result)
}

// toolQuery is a tool call whose result a page shows. name is the result's key in Data.
type toolQuery struct {
	name, tool string
	arguments  object
}

// optionalQuery returns a query that load skips if the user may not call its tool.
func (r *pageRequest) optionalQuery(name, tool string, arguments object) toolQuery {
	if !r.mayCall(tool) {
		return toolQuery{}
	}
	return toolQuery{name, tool, arguments}
}

// load runs the queries concurrently and stores their results in Data. Each may wait for an
// indexer that is behind, and one after another those waits would add up.
func (r *pageRequest) load(queries ...toolQuery) error {
	var group errgroup.Group
	queries = slices.DeleteFunc(queries, func(a toolQuery) bool { return a.tool == "" })
	results := make([]object, len(queries))
	for n, a := range queries {
		group.Go(func() (err error) {
			results[n], err = r.callTool(a.tool, a.arguments)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for n, a := range queries {
		r.Data[a.name] = results[n]
	}
	return nil
}

// administer calls the admin API. Only the administrator may.
func (r *pageRequest) administer(method, path string, fields object) (result object, err error) {
	if !r.IsAdmin {
		return nil, errNotAdmin
	}
	body, err := wire.Marshal(fields)
	if err != nil {
		return nil, err
	}
	path, query, _ := strings.Cut(path, "?")
	answer := r.Admin.Do(r.Context(), admin.Request{Method: method, Path: "/admin/" + path, Query: query, Body: body})
	if len(answer.Body) > 0 {
		err = wire.Unmarshal(answer.Body, &result)
	}
	if answer.Status >= http.StatusBadRequest {
		message, _ := result["error"].(string)
		return nil, &httperror.Error{Status: answer.Status, Message: message}
	}
	return result, err
}

// render writes a page from its template.
func (r *pageRequest) render(page, title string) error {
	r.Title = title
	var out bytes.Buffer
	if err := r.pages.get(page).ExecuteTemplate(&out, "layout", r); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(cmp.Or(r.status, http.StatusOK))
	_, _ = r.w.Write(out.Bytes()) // A client that has gone needs no page.
	return nil
}

func (r *pageRequest) redirect(path string) error {
	http.Redirect(r.w, r.Request, path, http.StatusSeeOther)
	return nil
}

// showError shows an error on the page that is about to be rendered.
func (r *pageRequest) showError(err error) {
	if httpErr, ok := errors.AsType[*httperror.Error](err); ok {
		r.status, r.Problem = httpErr.Status, httpErr.Message
		if httpErr.RetryAfter > 0 {
			r.setRetryHeaders(httpErr)
		}
		return
	}
	public := fault.Public(err)
	if public.Code == fault.Internal {
		r.Log.Error("console page failed", "page", r.Pattern, "error", err)
	}
	r.status, _ = public.HTTPStatus()
	r.Problem = public.Message
}

// setRetryHeaders tells the user how long to wait, and has a GET reload by itself. A form is
// never resubmitted automatically.
func (r *pageRequest) setRetryHeaders(httpErr *httperror.Error) {
	seconds := strconv.Itoa(httpErr.RetryAfter)
	r.w.Header().Set("Retry-After", seconds)
	if httpErr.Quota.Counted() {
		r.Problem = fmt.Sprintf("The project has used its %d calls for this minute, and each page is one", httpErr.Quota.Limit)
	}
	if r.Method == http.MethodPost {
		r.Problem += ". Reload in " + seconds + " s to send the form again."
		return
	}
	r.w.Header().Set("Refresh", seconds)
	r.Problem += ". This page loads again in " + seconds + " s."
}

// renderError shows the error page, or redirects to the login page if the user is not signed
// in.
func (r *pageRequest) renderError(err error) {
	if errors.Is(err, errSignedOut) {
		_ = r.redirect("/console/login?" + url.Values{"next": {r.URL.RequestURI()}}.Encode())
		return
	}
	r.showError(err)
	if r.Project == nil {
		r.Base = ""
	}
	if err := r.render("problem", http.StatusText(r.status)); err != nil {
		http.Error(r.w, r.Problem, r.status)
	}
}

// Param returns a parameter of the query, or a field of the form that was sent.
func (r *pageRequest) Param(name string) string { return r.FormValue(name) }

// URLWith returns this page's URL with one query parameter changed. It resets the offset,
// unless that is the parameter.
func (r *pageRequest) URLWith(name string, value any) string {
	query := r.URL.Query()
	query.Del("offset")
	if number, ok := value.(float64); ok {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	query.Set(name, field[string](value))
	return r.URL.EscapedPath() + "?" + query.Encode()
}

// params returns the named parameters as tool arguments. The tool converts each string to its
// declared type.
func (r *pageRequest) params(names ...string) object {
	arguments := object{}
	for _, name := range names {
		arguments[name] = r.Param(name)
	}
	return arguments
}

// field returns the value at a path of keys in decoded JSON, or the zero T if it is missing or
// of another type.
func field[T any](value any, path ...string) T {
	for _, key := range path {
		inner, _ := value.(object)
		value = inner[key]
	}
	found, _ := value.(T)
	return found
}
