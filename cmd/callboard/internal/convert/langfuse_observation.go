package convert

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/otlp"
	"github.com/callboard/callboard/protocol/wire"
)

// langfuseObservation converts an observation to the span that Langfuse's SDKs would send.
// trace is empty if the export has none. A top-level observation becomes a child of
// rootID, or carries the trace's attributes itself if rootID is empty.
func (r *Result) langfuseObservation(object gjson.Result, trace fields, rootID string) error {
	f := langfuseFields(object)
	traceID, kind := cmp.Or(f.text("traceid"), trace.text("id"), f.text("id")), strings.ToLower(f.text("type"))
	start, end, err := interval(f["starttime"], f["endtime"])
	s := span{
		TraceID: stableID(traceID, traceDigits), SpanID: langfuseSpanID(f.text("id"), traceID),
		ParentID: cmp.Or(langfuseSpanID(f.text("parentobservationid"), traceID), rootID),
		Name:     cmp.Or(f.text("name"), kind), Start: start, End: end,
	}
	if strings.EqualFold(f.text("level"), "ERROR") {
		s.Status = status{statusError, f.text("statusmessage")}
	}
	const prefix = "langfuse.observation."
	s.Attributes.addText(prefix+"type", kind)
	for _, key := range []string{"id", "input", "output", "metadata", "level", "status_message", "completion_start_time"} {
		s.Attributes.addText(prefix+key, f.text(langfuseName(key)))
	}
	s.Attributes.addText(prefix+"model.name", f.text("model", "providedmodelname"))
	s.Attributes.addText(prefix+"model.parameters", f.text("modelparameters"))
	s.Attributes.addText(prefix+"prompt.name", f.text("promptname"))
	s.Attributes.addText(prefix+"prompt.version", f.text("promptversion"))
	s.Attributes.addText(prefix+"usage_details", langfuseUsage(f))
	s.Attributes.addText(prefix+"cost_details", langfuseCost(f))
	s.Attributes.addText("langfuse.trace.id", traceID)
	s.Attributes.addText("langfuse.trace.name", f.text("tracename"))
	s.Attributes.addLangfuseLabels(f)
	if s.ParentID == "" {
		s.Attributes.addLangfuseTrace(trace)
	}
	if err := r.add(otlp.Traces, s, source{}, err); err != nil {
		return err
	}
	r.langfuseScoreColumns(object, s.TraceID, s.SpanID)
	return nil
}

// langfuseUsage returns an observation's token counts as a JSON object, or "".
func langfuseUsage(f fields) string {
	if details := langfuseDetails(f, "usagedetails", "providedusagedetails"); details != "" {
		return details
	}
	usage := langfuseFields(decoded(f["usage"]))
	if unit := cmp.Or(usage.text("unit"), f.text("unit")); unit != "" && unit != "TOKENS" {
		return ""
	}
	return positiveAmounts(
		cmp.Or(usage.text("input", "prompttokens"), f.text("inputusage", "prompttokens")),
		cmp.Or(usage.text("output", "completiontokens"), f.text("outputusage", "completiontokens")),
		cmp.Or(usage.text("total", "totaltokens"), f.text("totalusage", "totaltokens")))
}

// langfuseCost returns an observation's costs as a JSON object, or "".
func langfuseCost(f fields) string {
	usage := langfuseFields(decoded(f["usage"]))
	cost := func(name string) string { return cmp.Or(f.text("calculated"+name, name), usage.text(name)) }
	return cmp.Or(langfuseDetails(f, "costdetails", "providedcostdetails"),
		positiveAmounts(cost("inputcost"), cost("outputcost"), cost("totalcost")))
}

// langfuseDetails returns, as JSON, the first of the named objects that has members.
func langfuseDetails(f fields, names ...string) string {
	for _, name := range names {
		if details := decoded(f[name]); len(details.Map()) > 0 {
			return wire.TextOf(details)
		}
	}
	return ""
}

// positiveAmounts returns the amounts above zero as a JSON object, or "" if there is
// none. Langfuse's single-number fields hold 0 for an amount that it does not know.
func positiveAmounts(input, output, total string) string {
	var amounts []string
	for _, amount := range [][2]string{{"input", input}, {"output", output}, {"total", total}} {
		if isJSON(amount[1]) && gjson.Parse(amount[1]).Num > 0 {
			amounts = append(amounts, quote(amount[0])+":"+amount[1])
		}
	}
	if amounts == nil {
		return ""
	}
	return "{" + strings.Join(amounts, ",") + "}"
}
