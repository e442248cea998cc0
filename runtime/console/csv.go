package console

import (
	"encoding/csv"
	"strings"

	"github.com/callboard/callboard/protocol/fault"
)

const maxCSVRows = 50_000

// CSVURL returns the address of the Explore page's answer as a file.
func (r *pageRequest) CSVURL() string { return r.Base + "/explore.csv?" + r.URL.Query().Encode() }

// downloadCSV sends all the groups of the Explore page's answer. It reads them all first, so that
// a failure gives an error and not half a file.
func downloadCSV(r *pageRequest) error {
	q, err := r.exploration()
	if err != nil {
		return err
	}
	var records [][]string
	for offset, more := 0.0, true; more; {
		if err := r.load(q.query(r, "page", r.Param("order_by"), int(offset), maxChartedGroups)); err != nil {
			return err
		}
		if total := field[float64](r.Data, "page", "total_groups"); total > maxCSVRows {
			return fault.Invalid("The answer has %s rows, and a download may have %s. Narrow the period or the conditions.", formatCount(total), formatCount(maxCSVRows))
		}
		if records == nil {
			records = append(records, csvRecord(field[[]any](r.Data, "page", "columns")))
		}
		for _, row := range rowsOf(r.Data["page"]) {
			records = append(records, csvRecord(row))
		}
		offset, more = field[any](r.Data, "page", "next_offset").(float64)
	}
	r.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	r.w.Header().Set("Content-Disposition", `attachment; filename="callboard.csv"`)
	_ = csv.NewWriter(r.w).WriteAll(records) // A client that has gone needs no file.
	return nil
}

// csvRecord returns the cells of a row. A text that a spreadsheet would run as a formula gets an
// apostrophe in front.
func csvRecord(cells []any) (record []string) {
	for _, cell := range cells {
		text := textOf(cell)
		if _, isText := cell.(string); isText && strings.IndexAny(strings.TrimLeft(text, " \u00a0\ufeff"), "=+-@\t\r\n＝＋－＠") == 0 {
			text = "'" + text
		}
		record = append(record, text)
	}
	return record
}
