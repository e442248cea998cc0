package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/callboard/callboard/persistence/detections"
	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools"
	"github.com/callboard/callboard/tools/detect/classifiers"
)

// configFields has the fields of the detection form that make up each type's config. They are named
// for its keys.
var configFields = map[string][]string{
	"regex":       {"input_pattern", "output_pattern", "error_pattern", "operator", "case_sensitive"},
	"conditional": {"logic", "conditions", "root"},
	"pii":         {"entities"},
	"classifier":  {"classifier_slug", "question"},
}

const configPrefix = "config."

// detectionFields returns what each field of the form shows for a detection, which may be nil.
func detectionFields(d object) object {
	fields := object{
		"display_name": d["display_name"], "description": d["description"], "group_id": d["group_id"], "type": cmp.Or(d["type"], any("regex")),
		"threshold": cmp.Or(d["threshold"], any(0.5)), "span_types": field[[]any](d, "run_on", "span_types"),
		"span_names": strings.Join(textsOf(field[[]any](d, "run_on", "span_names")), "\n"),
	}
	config := object{"operator": "OR", "logic": "AND", "case_sensitive": false}
	maps.Copy(config, field[object](d, "config"))
	rows, fit := asRows(field[[]any](config, "conditions"))
	if !fit {
		config["root"] = object{"logic": config["logic"], "children": config["conditions"]}
	}
	config["conditions"], config["root"] = textOf(rows), textOf(config["root"])
	for _, names := range configFields {
		for _, name := range names {
			fields[configPrefix+name] = config[name]
		}
	}
	return fields
}

// asRows returns conditions as the rows of the form would send them, if rows can express them all.
func asRows(conditions []any) (rows []any, fit bool) {
	for _, condition := range conditions {
		name, values := field[string](condition, "field"), textsOf(field[any](condition, "value"))
		isList := field[[]any](condition, "value") != nil
		if name == "" || slices.ContainsFunc(values, func(v string) bool {
			return v != strings.TrimSpace(v) || strings.Contains(v, "\n") || isList && (v == "" || strings.Contains(v, ","))
		}) {
			return nil, false
		}
		rows = append(rows, rule(name, field[string](condition, "operator"), strings.Join(values, ",")))
	}
	return rows, true
}

// loadDetectionForm puts in Data what the template "detection-form" needs.
func (r *pageRequest) loadDetectionForm(d object) error {
	err := r.load(r.optionalQuery("groups", "list_detection_groups", nil), r.optionalQuery("pii", "get_detection_capabilities", object{"type": "pii"}))
	fields := detectionFields(d)
	if d == nil {
		for _, group := range slices.Backward(field[[]any](r.Data, "groups", "groups")) {
			fields["group_id"] = field[any](group, "id")
		}
	}
	var slugs []string
	for _, classifier := range classifiers.All {
		slugs = append(slugs, classifier.Slug)
	}
	r.Data["fields"], r.Data["classifiers"] = fields, slugs
	r.Data["span_types"] = textsOf(tools.SchemaOf[detections.RunOn]().Properties["span_types"].Items.Enum)
	for _, engine := range field[[]any](r.Data, "pii", "engines") {
		r.Data["entities"] = textsOf(field[any](engine, "config_schema", "properties", "entities", "items", "enum"))
	}
	return err
}

// saveDetection previews, creates or edits a detection. An edit takes from the form only the fields
// that the user changed.
func saveDetection(r *pageRequest) (err error) {
	r.PostForm.Set(configPrefix+"conditions", textOf(r.TypedConditions()))
	var stored object
	show := showNewDetection
	if r.PathValue("id") != "" {
		show = showDetection
		if stored, err = r.loadDetection(); err != nil {
			return err
		}
	}
	values, isPreview := r.PostForm, r.Param("action") == "preview"
	var changed []string
	if stored != nil && !isPreview {
		fields := detectionFields(stored)
		if changed, err = r.changedFields(fields); err != nil {
			return err
		}
		if !slices.Contains(changed, "type") {
			if err := r.checkShown("type", stored["type"], "Someone else has given this detection another type of rule. Nothing was saved."); err != nil {
				return err
			}
		}
		values = maps.Clone(values)
		for name, value := range fields {
			if !slices.Contains(changed, name) {
				values[name] = textsOf(value)
			}
		}
	}
	arguments, err := ruleArguments(values)
	if err != nil {
		return err
	}
	if isPreview {
		if err := r.load(toolQuery{"preview", "preview_detection", arguments}); err != nil {
			return err
		}
		return show(r)
	}
	if stored == nil {
		return r.createDetection(arguments)
	}
	return r.updateDetection(stored, changed, arguments)
}

// aboutFields are the fields of the form that are not part of the rule.
var aboutFields = []string{"display_name", "description", "group_id"}

func (r *pageRequest) createDetection(arguments object) error {
	maps.Copy(arguments, r.params(aboutFields...))
	made, err := r.callTool("create_detection", arguments)
	if err != nil {
		return err
	}
	return r.doneAt(r.Base+"/detections/"+field[string](made, "id"), notice{Text: "The detection is created. It is scoring the last 14 days now."})
}

// updateDetection saves the changed fields. arguments has the whole rule, which is sent only if a part of it changed.
func (r *pageRequest) updateDetection(stored object, changed []string, arguments object) error {
	if !slices.ContainsFunc(changed, func(name string) bool { return !slices.Contains(aboutFields, name) }) {
		clear(arguments)
	}
	for _, name := range aboutFields {
		if slices.Contains(changed, name) {
			arguments[name] = cmp.Or(r.Param(name), " ") // The tool takes an empty text for no change.
		}
	}
	if len(arguments) > 0 {
		arguments["detection_id"], arguments["expected_revision"] = stored["id"], stored["revision"]
		if _, err := r.callTool("update_detection", arguments); err != nil {
			return err
		}
	}
	return r.done(notice{Text: "The detection is saved."})
}

// ruleArguments returns the rule in the fields of the form, as the tools take it.
func ruleArguments(values map[string][]string) (object, error) {
	text := func(name string) string { return strings.Join(values[name], "") }
	config := object{}
	for _, key := range configFields[text("type")] {
		switch given := text(configPrefix + key); {
		case strings.TrimSpace(given) == "" || given == "[]":
		case key == "entities":
			config[key] = normalized(values[configPrefix+key])
		case key == "case_sensitive":
			config[key] = given == "true"
		case key == "conditions" || key == "root":
			if !wire.Valid([]byte(given)) {
				return nil, fault.Invalid("The nested conditions must be JSON.")
			}
			config[key] = wire.Raw(given)
		default:
			config[key] = given
		}
	}
	runOn, types, names := object{"frequency": "trace"}, normalized(values["span_types"]), normalized(strings.Split(text("span_names"), "\n"))
	switch {
	case types != nil && names != nil:
		return nil, fault.Invalid("Choose the spans by their types or by their names, and not by both.")
	case types != nil:
		runOn = object{"frequency": "span_type", "span_types": types}
	case names != nil:
		runOn = object{"frequency": "span_name", "span_names": names}
	}
	return object{"type": text("type"), "config": config, "run_on": runOn, "threshold": strings.TrimSpace(text("threshold"))}, nil
}
