package shift

// Detect returns the table's changes for the worse, in order of onset. workflows is the number of
// tables that are watched together, which share one allowance for false alarms.
func Detect(t *Table, workflows int) []Shift {
	return nil
}
