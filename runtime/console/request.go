package console

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/callboard/callboard/actors"
	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/ident"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/admin"
	"github.com/callboard/callboard/runtime/auth"
	"github.com/callboard/callboard/runtime/dispatch"
)

// pageRequest is one request for a page. Templates read its exported fields and methods by
// name.
type pageRequest struct {
	*console
	*http.Request
	w      http.ResponseWriter
	status int
	signIn admin.Bearer
	// project is the one that the page shows.
	project ident.ID

	SignedIn bool
	admin.Visitor
	// Project is whoami's result, and Base the path of its pages.
	Project object
	Base    string
	// Title is the page's title, and Section the highlighted item of the navigation.
	Title, Section string
	// Window is set on the pages that show the traces of some time.
	Window window
	// highlighter marks words in the texts of traces.
	highlighter highlighter
	// Problem is the error message to show, if any.
	Problem string
	Notice  notice
	// Data holds the results that the template shows, by name.
	Data object
}

// callTool runs a tool in the page's project. It is not charged to the budget, since
// [pageRequest.authorize] has charged the page.
func (r *pageRequest) callTool(tool string, arguments object) (object, error) {
	if !r.MayRead(tool) {
		return nil, fault.New(fault.PermissionDenied, "This needs the tool %s, which this server's --tools leaves out.", tool)
	}
	return r.callToolWithLimits(actors.ConcurrencyLimited, tool, arguments)
}

// callToolWithLimits runs a tool and decodes its result. No limit applies to the operator.
func (r *pageRequest) callToolWithLimits(limits actors.LimitMode, tool string, arguments object) (_ object, err error) {
	call := &dispatch.ToolRequest{Tool: tool, Limits: actors.Unlimited}
	if !r.IsOperator {
		call.Key, call.Limits = &auth.Caller{Digest: directory.Digest(r.signIn), Project: r.project.String()}, limits
	}
	call.Arguments, err = wire.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	response, err := r.Core.Do(r.Context(), dispatch.Request{Op: dispatch.OpCallToolAsProject, ID: r.project, Tool: call})
	if err != nil {
		return nil, err
	}
	return field[object](decodeJSON(gjson.ParseBytes(response.Body))), nil
}

// toolQuery is a tool call whose result a page shows. name is the result's key in Data.
type toolQuery struct {
	name, tool string
	arguments  object
}

// optionalQuery returns a query that load skips if the user may not call its tool.
func (r *pageRequest) optionalQuery(name, tool string, arguments object) toolQuery {
	if !r.MayRead(tool) {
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

// render writes a page from its template.
func (r *pageRequest) render(page, title string) error {
	r.Title = title
	r.takeNotice()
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

// Param returns a parameter of the query, or a field of the form that was sent, without the space
// around it.
func (r *pageRequest) Param(name string) string { return strings.TrimSpace(r.FormValue(name)) }

// URLWith returns this page's URL with one query parameter changed. It resets the offset,
// unless that is the parameter.
func (r *pageRequest) URLWith(name string, value any) string {
	query := r.URL.Query()
	query.Del("offset")
	query.Set(name, textOf(value))
	if value == "" {
		query.Del(name)
	}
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

// aggregateQuery returns an optional call of aggregate over a window.
func (r *pageRequest) aggregateQuery(name string, w window, arguments object) toolQuery {
	return r.optionalQuery(name, "aggregate", w.bounds(arguments, "from", "to"))
}
