package queries

import (
	"context"
	"math"
	"time"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/persistence/index"
	"github.com/callboard/callboard/persistence/index/analysis"
	"github.com/callboard/callboard/persistence/index/column"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/guard"
	"github.com/callboard/callboard/tools/query"
	"github.com/callboard/callboard/tools/query/field"
	"github.com/callboard/callboard/tools/query/profile"
)

var fieldsTool = tools.Define(tools.Tool{
	Name: "list_fields", Title: "List fields", Set: tools.Queries, Scopes: directory.ReadTraces,
	Description: "Learn what you can filter, group and measure by: the fields of this project's traces and spans, its own attributes " +
		"(tenant, plan, prompt version) and scores among them, most useful first, with their commonest values. " +
		"Call it before writing a where or a group_by. coverage is the share of rows with a value. " +
		`Example: {} for the list, then {"field":"tool_name"} for up to 100 values of one.`,
}, listFields)

const (
	// The list of fields takes at most maxListBytes on the wire, of which the described ones take
	// maxDescribedBytes. The rest is for the names of the others, and for warnings.
	maxListBytes, maxDescribedBytes = 7600, 6400
	// A field in the list shows up to listedValues values, but none past listedValueBytes.
	listedValues, listedValueBytes = 5, 300
	// A field that is asked for by name shows up to maxValues values, each cut at maxValueChars.
	maxValues, maxValueChars = 100, 1000

	// The list describes a field only if that reads at most maxTracesRead traces. After
	// followUpTime it describes no more fields that need a query of their own.
	maxTracesRead = 1000
	followUpTime  = 3 * time.Second
)

type fieldsInput struct {
	Window
	Workflow string `json:"workflow_name"`
	Field    string `json:"field" doc:"Describe this one alone."`
}

type fieldsOutput struct {
	Fields []describedField `json:"fields"`
	// OtherFields names the next most useful fields, which the reply has no room to describe.
	OtherFields   []string `json:"other_fields,omitempty"`
	IndexComplete bool     `json:"index_complete"`
}

type describedField struct {
	Field     string       `json:"field"`
	Rows      string       `json:"rows"`
	Type      string       `json:"type"`
	Coverage  float64      `json:"coverage"`
	Distinct  int          `json:"distinct"`
	TopValues []valueCount `json:"top_values"`
}

type valueCount struct {
	Value     any  `json:"value"`
	Count     int  `json:"count"`
	Truncated bool `json:"truncated,omitzero"`
}

// listFields implements the list_fields tool.
func listFields(ctx context.Context, call tools.Call, in fieldsInput) (out fieldsOutput, err error) {
	var l fieldLister
	l.selection.From, l.selection.To, err = in.bounds()
	if err != nil {
		return out, err
	}
	if in.Workflow != "" {
		l.selection.Filter = index.Filter{Labels: []analysis.Term{analysis.Label(analysis.WorkflowField, in.Workflow)}}
	}
	var named *field.Field
	if in.Field != "" {
		named, err = field.Parse(in.Field)
		if err != nil {
			return out, err
		}
	}
	l.reader, err = query.Open(ctx, call.Workspace)
	if err != nil {
		return out, err
	}
	defer l.reader.Close()
	err = call.Workspace.Breakers.Guard(ctx, guard.Analytics, func() (err error) {
		if named != nil {
			out.Fields, err = l.describeOne(ctx, named)
		} else {
			out, err = l.list(ctx)
		}
		return err
	})
	if named != nil {
		call.Warn(l.reader.Warnings()...)
	}
	out.IndexComplete = l.reader.Complete()
	return out, err
}

// fieldLister describes the fields of one selection of traces.
type fieldLister struct {
	reader    *query.Reader
	selection query.Selection
}

func (l *fieldLister) describeOne(ctx context.Context, f *field.Field) ([]describedField, error) {
	p, err := profile.Exact(ctx, l.reader, l.selection, f)
	if err != nil {
		return nil, err
	}
	described, err := l.describe(ctx, p, maxValues)
	return []describedField{described}, err
}

// list describes the most useful fields, and names as many of the others as there is room for.
func (l *fieldLister) list(ctx context.Context) (out fieldsOutput, err error) {
	fields, err := l.reader.Fields(ctx, l.selection)
	if err != nil {
		return out, err
	}
	profiles, err := profile.Stored(ctx, l.reader, l.selection, profile.Candidates(fields))
	if err != nil {
		return out, err
	}
	size, full, deadline := 0, false, time.Now().Add(followUpTime)
	var others []string
	for _, p := range profile.Rank(profiles) {
		needsQuery := p.Unstored > 0 || !p.HasAllValues()
		if full || p.Unstored > maxTracesRead || needsQuery && time.Now().After(deadline) {
			others = append(others, p.Field.Name)
			continue
		}
		described, err := l.summarize(ctx, p)
		if err != nil {
			return out, err
		}
		entrySize := tools.ReplySize(described) + len(",")
		full = size+entrySize > maxDescribedBytes
		if full {
			others = append(others, p.Field.Name)
		} else if described.Distinct > 0 {
			out.Fields, size = append(out.Fields, described), size+entrySize
		}
	}
	for _, name := range others {
		size += tools.ReplySize(name) + len(",")
		if size > maxListBytes {
			break
		}
		out.OtherFields = append(out.OtherFields, name)
	}
	return out, nil
}

// summarize describes a field for the list, exactly and with only a few of its values.
func (l *fieldLister) summarize(ctx context.Context, p *profile.Profile) (described describedField, err error) {
	if p.Unstored > 0 {
		p, err = profile.Exact(ctx, l.reader, l.selection, p.Field)
		if err != nil {
			return described, err
		}
	}
	described, err = l.describe(ctx, p, listedValues)
	if described.Type == field.Number.String() && described.Distinct > listedValues {
		described.TopValues = described.TopValues[:1] // One amount shows the scale, and more would add little.
	}
	for len(described.TopValues) > 0 && tools.ReplySize(described.TopValues) > listedValueBytes {
		described.TopValues = described.TopValues[:len(described.TopValues)-1]
	}
	return described, err
}

func (l *fieldLister) describe(ctx context.Context, p *profile.Profile, values int) (describedField, error) {
	top, distinct, err := p.Top(ctx, l.reader, l.selection, values)
	if err != nil {
		return describedField{}, err
	}
	described := describedField{Field: p.Field.Name, Rows: "traces", Type: p.Type(), Coverage: share(p.Covered, p.Rows), Distinct: distinct}
	if p.Field.Level == column.Spans {
		described.Rows = "spans"
	}
	for _, entry := range top {
		shown := entry.Value
		shown.Text = wire.Clip(shown.Text, maxValueChars)
		described.TopValues = append(described.TopValues, valueCount{shown.Any(), entry.Count, shown != entry.Value})
	}
	return described, nil
}

// share returns part/whole to four decimal places. It is 0 only for none, and 1 only for all.
func share(part, whole int) float64 {
	const scale = 10_000
	switch part {
	case 0:
		return 0
	case whole:
		return 1
	}
	return min(max(math.Round(scale*float64(part)/float64(whole)), 1), scale-1) / scale
}
