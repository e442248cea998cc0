package metrics

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/callboard/callboard/protocol/fault"
	"github.com/callboard/callboard/runtime/httperror"
)

const badRequest = "bad_request"

var (
	reasonByCause = map[string]string{
		"MCP_SESSION_LIMIT_REACHED":  "session_limit",
		"MCP_TOOL_CALL_RATE_LIMITED": "rate_limited",
		"MCP_TOO_MANY_IN_FLIGHT":     "in_flight",
		string(fault.DiskLow):        "disk_low",
		string(fault.IndexBehind):    "index_behind",
	}
	reasonByStatus = map[int]string{
		http.StatusBadRequest:            badRequest,
		http.StatusUnauthorized:          "unauthenticated",
		http.StatusForbidden:             "forbidden",
		http.StatusNotFound:              "not_found",
		http.StatusRequestTimeout:        "too_slow",
		http.StatusConflict:              "conflict",
		http.StatusRequestEntityTooLarge: "too_large",
		http.StatusInternalServerError:   "internal",
		http.StatusServiceUnavailable:    "unavailable",
		http.StatusInsufficientStorage:   "storage_full",
	}
)

// reasonOf returns the reason label for an error.
func reasonOf(refusal *httperror.Error) string {
	return cmp.Or(reasonByCause[cmp.Or(refusal.Code, string(refusal.Reason))], reasonByStatus[refusal.Status], badRequest)
}

func allReasons() []string {
	return slices.AppendSeq(slices.Collect(maps.Values(reasonByCause)), maps.Values(reasonByStatus))
}
