package console

import (
	"embed"
	"html/template"
	"sync"
)

//go:embed templates
var templates embed.FS

// templateCache holds the parsed templates by name. Each is parsed when it is first shown:
// together they are a quarter of an idle server's heap, which every collection would have to
// trace.
type templateCache struct{ parsed sync.Map }

// get returns a page's template, with the shared layout and parts.
func (p *templateCache) get(name string) *template.Template {
	page, known := p.parsed.Load(name)
	if !known {
		files := []string{"templates/layout.html", "templates/parts.html", "templates/forms.html", "templates/ruleforms.html", "templates/" + name + ".html"}
		page, _ = p.parsed.LoadOrStore(name, template.Must(template.New("").Funcs(templateFuncs).ParseFS(templates, files...)))
	}
	return page.(*template.Template)
}
