package aggregate

import (
	"context"

	"github.com/callboard/callboard/tools/query"
)

// RunWithin is Run with other limits.
func RunWithin(ctx context.Context, r *query.Reader, q Query, groupBytes, keptBytes int64, rows int) (Result, error) {
	return run(ctx, r, &q, limits{groupBytes, keptBytes, rows})
}
