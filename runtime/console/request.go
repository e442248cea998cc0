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
func (v *pageRequest) callTool(tool string, arguments object) (object, error) {
	if !v.mayCall(tool) {
		return nil, fault.New(fault.PermissionDenied, "This needs the tool %s, which this server does not offer to project keys.", tool)
	}
	return v.callToolWithLimits(actors.InFlight, tool, arguments)
}

// mayCall reports whether the visitor may use a tool.
func (v *pageRequest) mayCall(tool string) bool { return v.IsAdmin || !v.IsToolDisabled(tool) }

// callToolWithLimits holds a visitor with a key to the limits, and the administrator to none.
func (v *pageRequest) callToolWithLimits(limits actors.Limits, tool string, arguments object) (result object, err error) {
	if v.IsAdmin {
		limits = actors.Unlimited
	}
	encoded, err := wire.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	if encoded, err = v.Core.Operate(v.Context(), v.project, dispatch.ToolRequest{Tool: tool, Arguments: encoded, Key: v.key, Limits: limits}); err != nil {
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
func (v *pageRequest) optionalQuery(name, tool string, arguments object) toolQuery {
	if !v.mayCall(tool) {
		return toolQuery{}
	}
	return toolQuery{name, tool, arguments}
}

// load calls the tools together. Each may wait for an indexer that is behind, and in
// turn those waits would add up.
func (v *pageRequest) load(asks ...toolQuery) error {
	var group errgroup.Group
	asks = slices.DeleteFunc(asks, func(a toolQuery) bool { return a.tool == "" })
	results := make([]object, len(asks))
	for n, a := range asks {
		group.Go(func() (err error) {
			results[n], err = v.callTool(a.tool, a.arguments)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for n, a := range asks {
		v.Data[a.name] = results[n]
	}
	return nil
}

// administer calls the admin API. Only an administrator's visit may.
func (v *pageRequest) administer(method, path string, fields object) (result object, err error) {
	if !v.IsAdmin {
		return nil, errNotAdmin
	}
	body, err := wire.Marshal(fields)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(v.Context(), method, "/admin/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	answer := httptest.NewRecorder()
	if v.Admin.ServeHTTP(answer, request); answer.Body.Len() > 0 {
		err = wire.Unmarshal(answer.Body.Bytes(), &result)
	}
	if answer.Code >= http.StatusBadRequest {
		message, _ := result["error"].(string)
		return nil, &httperror.Error{Status: answer.Code, Message: message}
	}
	return result, err
}

func (v *pageRequest) render(page, title string) error {
	v.Title = title
	var out bytes.Buffer
	if err := v.pages.get(page).ExecuteTemplate(&out, "layout", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = v.w.Write(out.Bytes()) // A visitor who has gone needs no page.
	return nil
}

func (v *pageRequest) redirect(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

// showError shows an error on the page that is about to be rendered.
func (v *pageRequest) showError(err error) {
	if refusal, ok := errors.AsType[*httperror.Error](err); ok {
		if v.status, v.Problem = refusal.Status, refusal.Message; refusal.RetryAfter > 0 {
			v.setRetryHeaders(refusal)
		}
		return
	}
	public := fault.Public(err)
	if public.Code == fault.Internal {
		v.Log.Error("console page failed", "page", v.Pattern, "error", err)
	}
	v.status, _ = public.HTTPStatus()
	v.Problem = public.Message
}

// setRetryHeaders has a page load again by itself. A form is not sent again unasked.
func (v *pageRequest) setRetryHeaders(refusal *httperror.Error) {
	seconds := strconv.Itoa(refusal.RetryAfter)
	v.w.Header().Set("Retry-After", seconds)
	if refusal.Quota.Counted() {
		v.Problem = fmt.Sprintf("The project has used its %d calls for this minute, and each page is one", refusal.Quota.Limit)
	}
	if v.Method == http.MethodPost {
		v.Problem += ". Reload in " + seconds + " s to send the form again."
		return
	}
	v.w.Header().Set("Refresh", seconds)
	v.Problem += ". This page loads again in " + seconds + " s."
}

func (v *pageRequest) renderError(err error) {
	if errors.Is(err, errSignedOut) {
		_ = v.redirect("/console/login?" + url.Values{"next": {v.URL.RequestURI()}}.Encode())
		return
	}
	if v.showError(err); v.Project == nil {
		v.Base = ""
	}
	if err := v.render("problem", http.StatusText(v.status)); err != nil {
		http.Error(v.w, v.Problem, v.status)
	}
}

// Param returns a parameter of the query, or a field of the form that was sent.
func (v *pageRequest) Param(name string) string { return v.FormValue(name) }

// With returns this page's address with one parameter changed, and from its first page
// unless that is the one.
func (v *pageRequest) With(name string, value any) string {
	query := v.URL.Query()
	query.Del("offset")
	if number, ok := value.(float64); ok {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, _ := value.(string)
	query.Set(name, text)
	return v.URL.EscapedPath() + "?" + query.Encode()
}

// params returns the named parameters as a tool's arguments, which reads text by its declared type.
func (v *pageRequest) params(names ...string) object {
	arguments := object{}
	for _, name := range names {
		arguments[name] = v.Param(name)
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
