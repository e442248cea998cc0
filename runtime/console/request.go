package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
	"github.com/callboard/callboard/runtime/httperror"
)

// object is a JSON object: a tool's arguments or result, or an admin record.
type object = map[string]any

// pageRequest is one request for a page. Its exported fields and methods are what templates see.
type pageRequest struct {
	*console
	*http.Request
	w      http.ResponseWriter
	status int
	// keyProject is the project of the visitor's key, and project the one that the page is about.
	keyProject, project ident.ID
	key                 *auth.Caller // Nil for the administrator.

	SignedIn, IsAdmin bool
	// Project is whoami's result, and Base the path of its pages.
	Project        object
	Base           string
	Title, Section string
	Problem        string
	Data           object
}

// callTool runs a tool in the page's project, once [visit.admit] has paid for the page.
func (r *pageRequest) callTool(tool string, arguments object) (object, error) {
	if !r.mayCall(tool) {
		return nil, fault.New(fault.PermissionDenied, "This needs the tool %s, which this server does not offer to project keys.", tool)
	}
	return r.callToolWithLimits(actors.InFlight, tool, arguments)
}

// mayCall reports whether the visitor may use a tool.
func (r *pageRequest) mayCall(tool string) bool { return r.IsAdmin || !r.IsToolDisabled(tool) }

// callToolWithLimits holds a visitor with a key to the limits, and the administrator to none.
func (r *pageRequest) callToolWithLimits(limits actors.Limits, tool string, arguments object) (result object, err error) {
	if r.IsAdmin {
		limits = actors.Unlimited
	}
	encoded, err := wire.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	if encoded, err = r.Core.Operate(r.Context(), r.project, dispatch.ToolRequest{Tool: tool, Arguments: encoded, Key: r.key, Limits: limits}); err != nil {
		return nil, err
	}
	return result, wire.Unmarshal(encoded, &result)
}

// toolQuery is one tool's result that a page shows, by its name in the template.
type toolQuery struct {
	name, tool string
	arguments  object
}

// optionalQuery is an ask that the page does without if its tool is withheld.
func (r *pageRequest) optionalQuery(name, tool string, arguments object) toolQuery {
	if !r.mayCall(tool) {
		return toolQuery{}
	}
	return toolQuery{name, tool, arguments}
}

// load calls the tools together. Each may wait for an indexer that is behind, and in
// turn those waits would add up.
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

// administer calls the admin API. Only an administrator's visit may.
func (r *pageRequest) administer(method, path string, fields object) (result object, err error) {
	if !r.IsAdmin {
		return nil, errNotAdmin
	}
	body, err := wire.Marshal(fields)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(r.Context(), method, "/admin/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	if r.Admin.ServeHTTP(answer, request); answer.Body.Len() > 0 {
		err = wire.Unmarshal(answer.Body.Bytes(), &result)
	}
	if answer.Code >= http.StatusBadRequest {
		message, _ := result["error"].(string)
		return nil, &httperror.Error{Status: answer.Code, Message: message}
	}
	return result, err
}

func (r *pageRequest) render(page, title string) error {
	r.Title = title
	var out bytes.Buffer
	if err := r.pages.get(page).ExecuteTemplate(&out, "layout", r); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(cmp.Or(r.status, http.StatusOK))
	_, _ = r.w.Write(out.Bytes()) // A visitor who has gone needs no page.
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

// setRetryHeaders has a page load again by itself. A form is not sent again unasked.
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

// URLWith returns this page's address with one parameter changed, and from its first page
// unless that is the one.
func (r *pageRequest) URLWith(name string, value any) string {
	query := r.URL.Query()
	query.Del("offset")
	if number, ok := value.(float64); ok {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, _ := value.(string)
	query.Set(name, text)
	return r.URL.EscapedPath() + "?" + query.Encode()
}

// params returns the named parameters as a tool's arguments, which reads text by its declared type.
func (r *pageRequest) params(names ...string) object {
	arguments := object{}
	for _, name := range names {
		arguments[name] = r.Param(name)
	}
	return arguments
}

func asList(value any) []any {
	items, _ := value.([]any)
	return items
}

// field reads a path of keys from an object.
func field[T any](value any, path ...string) T {
	for _, key := range path {
		inner, _ := value.(object)
		value = inner[key]
	}
	found, _ := value.(T)
	return found
}
