//go:build browser

package browser_test

import (
	"os"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/callboard/callboard/chaos/client"
)

// seriousFindings runs axe-core, and also reports a page that is wider than the window.
const seriousFindings = `axe.run().then(({violations}) => {
	window.findings = violations.filter(v => v.impact === "serious" || v.impact === "critical").map(v => v.id + ": " + v.nodes[0].html);
	if (document.documentElement.scrollWidth > innerWidth) window.findings.push("it scrolls sideways");
})`

func TestEveryPagePassesAxeInBothThemesAndWidths(t *testing.T) {
	if *axe == "" {
		t.Skip("no -axe was given")
	}
	source, err := os.ReadFile(*axe)
	must(t, err)
	key := demoKey(t)
	self := call(t, key, "whoami", nil)
	trace := call(t, key, "search_traces", client.Params{"has_error": true}).Get("results.0")
	root := "/console/p/" + self.Get("project_id").Str + "/"
	pages := []string{"/console/projects", "/console/o/" + self.Get("org_id").Str, "/console/grants", "/console/audit", "/console/runtime", "/console/login"}
	for _, page := range []string{
		"", "traces?query=timeout", "traces/" + trace.Get("trace_id").Str, "compare?trace=" + trace.Get("trace_id").Str,
		"conversations", "users", "conversation?session_id=" + trace.Get("session_id").Str, "explore", "explore?group_by=workflow_name", "explain",
		"detections", "detections/new", "detections/" + call(t, key, "list_detections", nil).Get("detections.0.id").Str,
		"incidents", "incidents/" + trace.Get("incidents.0.incident_id").Str, "fixes", "fixes/" + awaitDraft(t, key, "*"), "alerts", "settings",
	} {
		pages = append(pages, root+page)
	}
	b := signedIn(t, adminToken, "/")
	for theme, width := range map[string]int64{"light": 1280, "dark": 390} {
		read(b, chromedp.EmulateViewport(width, 900))
		b.preferColorScheme(theme)
		for _, page := range pages {
			b.load(200, visit(page))
			read(b, chromedp.Evaluate[bool](string(source)+";"+seriousFindings+";true"))
			b.await("window.findings !== undefined")
			equal(t, "what is wrong with "+page+" in "+theme, b.eval("window.findings"), "")
		}
	}
}

func (b *tab) preferColorScheme(theme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}})
	must(b.t, err)
}
