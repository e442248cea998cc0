package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// langfuseScores converts a trace's scores. A list of traces has only their ids, which are left out.
func (r *Result) langfuseScores(list gjson.Result) {
	if list.Get("0").IsObject() {
		r.each("score", list, r.langfuseScore)
	}
}

func (r *Result) langfuseScore(object gjson.Result) error {
	f := langfuseFields(object)
	traceID, observationID := f.text("traceid"), f.text("observationid")
	switch subject := langfuseFields(f["subject"]); subject.text("kind") { // Version 3 of the scores API.
	case "trace":
		traceID = subject.text("id")
	case "observation":
		traceID, observationID = subject.text("traceid"), subject.text("id")
	}
	at, err := timestamp(f.first("timestamp", "createdat"))
	if err != nil {
		return err
	}
	e := evaluation{
		traceID: stableID(traceID, traceDigits), spanID: langfuseSpanID(observationID, traceID), time: at,
		name: f.text("name"), label: f.text("stringvalue"), explanation: f.text("comment"),
		author: f.text("authoruserid"), human: f.text("source") == "ANNOTATION",
	}
	switch value := decoded(f["value"]); {
	case value.Type != gjson.Number:
		e.label = cmp.Or(e.label, f.text("value"))
	case slices.Contains([]string{"", "NUMERIC", "BOOLEAN"}, f.text("datatype")): // For other types the number is a placeholder.
		e.score = value
	}
	return r.addEvaluation(e)
}

// langfuseListFields are the fields of a trace or observation that may hold a list and are not scores.
var langfuseListFields = strings.Fields(`input output metadata metadatanames metadatavalues modelparameters name statusmessage
	tags tracetags toolcalls toolcallnames tooldefinitions observations scores corrections comments`)

// langfuseScoreColumns converts the scores of a row in a batch export, which has a
// column for each score name, with a list of numbers or labels.
func (r *Result) langfuseScoreColumns(row gjson.Result, traceID, spanID string) {
	for name, cell := range members(row) {
		if slices.Contains(langfuseListFields, langfuseName(name)) || !decoded(cell).IsArray() {
			continue
		}
		for _, value := range decoded(cell).Array() {
			if value.Type == gjson.Number || value.Type == gjson.String {
				e := evaluation{traceID: traceID, spanID: spanID, name: name, label: value.Str}
				if value.Type == gjson.Number {
					e.score = value
				}
				r.addError(r.addEvaluation(e))
			}
		}
	}
}
