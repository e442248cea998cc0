//go:build browser

package browser_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/chaos/client"
)

func TestTheOverviewLeadsWithTheWorstAndAgreesWithItsLists(t *testing.T) {
	p := newProject(t, "overview")
	for _, workflow := range []string{"steady", "worse"} {
		logRuns(t, p, 20, run{workflow: workflow, age: 8 * day, attributes: usage("small", 0.000012)})
	}
	logRuns(t, p, 30, run{workflow: "steady", age: day, attributes: usage("small", 0.000012)})
	logRuns(t, p, 14, run{workflow: "worse", age: day, attributes: usage("small", 0.000012)})
	logRuns(t, p, 6, run{workflow: "worse", age: day, failed: true, attributes: client.Params{"llm.token_count.prompt": 10}})
	for n := range 12 {
		logRuns(t, p, 2, run{workflow: strings.Repeat("long", 100) + strconv.Itoa(n), attributes: usage(fmt.Sprint("cheap-", n), 0.001)})
	}
	logRuns(t, p, 1, run{workflow: "rare", attributes: usage("dear", 9)})

	b := signedIn(t, p.Key, base(p)+"/")
	b.shows("#workflows tbody tr", "worse", "30%", "from 0%", "$0.000012")
	b.shows(".tiles", "from 0%")
	b.shows("#models tbody tr", "dear", "$9.00")
	b.shows("main", "Show 5 more workflows", "Show 5 more models")
	b.load(200, click("#models p a"))
	equal(t, "a table being wider than its card", b.eval("$$('section .scroll').some(e => e.scrollWidth > e.clientWidth)"), "false")
	for link, want := range map[css]string{"#workflows tbody a": "20 traces", "#workflows .num a": "6 traces", `#models [href*=unknown]`: "6 traces"} {
		b.load(200, visit(base(p)+"/?tables=whole"))
		b.load(200, click(link))
		equal(t, string(link), b.text("#total"), want)
		b.holds("[name=period]", "7d")
	}
}

// pointAt moves the mouse to a share of the first chart's width, and then presses or releases it.
func (b *tab) pointAt(share float64, action input.DispatchMouseEventType) {
	b.t.Helper()
	box := gjson.Parse(b.eval("($('.u-over').scrollIntoView({block: 'center'}), JSON.stringify($('.u-over').getBoundingClientRect()))"))
	x, y := box.Get("x").Num+share*box.Get("width").Num, box.Get("y").Num+20
	read(b, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	read(b, chromedp.MouseEvent(action, x, y, chromedp.ButtonLeft))
}

func TestAStretchOfAChartOpensItsTracesOrIsExplained(t *testing.T) {
	b := signedIn(t, demoKey(t), "/")
	overview := b.eval("location.pathname")
	b.shows(".chart", "Release 2.4.0 of checkout")
	b.pointAt(0.3, input.DispatchMouseEventTypeMousePressed)
	b.pointAt(0.45, input.DispatchMouseEventTypeMouseReleased)
	want := b.eval("JSON.parse($('.chart').dataset.chart).series[0].values.slice(2, 4).reduce((a, b) => a + b)")
	b.shows(".tooltip", "UTC")
	b.load(200, click(".stretch a"))
	equal(t, "the stretch", b.text("#total"), want+" traces")
	b.load(200, click(".search .primary"))
	equal(t, "the stretch, searched again", b.text("#total"), want+" traces")

	b.load(200, visit(overview))
	read(b, chromedp.Focus(css(".plot")))
	read(b, chromedp.KeyEvent(kb.ArrowLeft))
	b.load(200, chromedp.KeyEvent("\t\t\r"))
	b.shows("main", "How this stretch differs", "What sets it apart")
}

func TestExploreAnswersLinksDownloadsAndMonitors(t *testing.T) {
	p := newProject(t, "explore")
	logRuns(t, p, 3, run{workflow: "=cmd()", failed: true})
	logRuns(t, p, 2, run{workflow: "=cmd()"})
	logRuns(t, p, 1, run{workflow: "refunds", failed: true})
	b := signedIn(t, adminToken, base(p)+"/explore")
	b.await("$('.chart canvas') !== null")
	read(b, click("[name=field]"))
	b.await("[...$('[name=field]').list?.options ?? []].some(o => o.value === 'workflow_name')")
	b.fill("[name=field]", "has_eror")
	b.fill("[name=value]", "true")
	b.fill("[name=group_by]", "workflow_name")
	b.load(400, click("#question .primary"))
	b.shows("[role=alert]", "has_error")
	b.fill("[name=field]", "has_error")
	b.load(200, click("#question .primary"))
	b.shows(".bars", "=cmd()", "refunds")

	b.eval("fetch($('[download]').href).then(r => r.text()).then(text => window.csv = text)")
	b.await("window.csv !== undefined")
	equal(t, "the file", b.eval("window.csv"), "workflow_name,count\n'=cmd(),3\nrefunds,1\n")
	answer := b.eval("location.pathname + location.search")
	b.load(200, click("#answer tbody td"))
	equal(t, "the row's traces", b.text("#total"), "3 traces")

	b.load(200, visit(answer))
	b.load(200, click("[href*='alerts?measure']"))
	b.fill("[name=url]", "http://127.0.0.1:1/")
	b.fill(`[name="monitor.above"]`, "100")
	b.load(200, click("#add-alert .primary"))
	equal(t, "the monitor", administer(t, "GET /admin/alerts?project_id="+p.ID, "").Get("items.0.monitor.[measure,where.0.field,window]").Raw, `["count","has_error","1h"]`)
}
