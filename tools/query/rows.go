package query

// isSubset reports whether every one of some rows is among others. Both are in order.
func isSubset(rows, others []uint32) bool {
	for _, other := range others {
		if len(rows) > 0 && rows[0] == other {
			rows = rows[1:]
		}
	}
	return len(rows) == 0
}
