package condition

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/callboard/callboard/tools/detect/regexset"
)

// FoldedSet is a sorted set of strings that ignores case.
type FoldedSet []string

// NewFoldedSet returns the set of the given texts.
func NewFoldedSet(texts []string) FoldedSet {
	return slices.SortedFunc(slices.Values(texts), compareFolded)
}

// Has reports whether the set has a text, in any case.
func (n FoldedSet) Has(text string) bool {
	if len(n) == 1 {
		return strings.EqualFold(n[0], text)
	}
	_, found := slices.BinarySearchFunc(n, text, compareFolded)
	return found
}

func compareFolded(a, b string) int {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if order := cmp.Compare(regexset.FoldCase(x), regexset.FoldCase(y)); order != 0 {
			return order
		}
		a, b = a[xSize:], b[ySize:]
	}
	return cmp.Compare(len(a), len(b))
}
