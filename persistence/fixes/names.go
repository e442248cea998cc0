package fixes

import (
	"regexp"
	"strings"

	"github.com/callboard/callboard/persistence/index/analysis"
)

const (
	// MaxPathChars is the longest name or file path from a trace that a fix may hold.
	MaxPathChars = 200
	// More words than maxNameWords, however they are joined, make a sentence.
	maxNameWords = 6
)

var (
	safeNamePattern = regexp.MustCompile(`^[\pL\pN_./:@+\[\]\\-]+( [\pL\pN_./:@+{}-]+)?$`)
	// A wordPattern is a run of one case, or two characters of a script that has no case.
	wordPattern = regexp.MustCompile(`\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}|\p{Lo}{2}`)
)

// IsSafeName reports whether text from a trace looks like an identifier, and so cannot
// be an instruction to the coding agent that reads a fix.
func IsSafeName(text string) bool {
	return len(text) <= MaxPathChars && safeNamePattern.MatchString(text) && !strings.Contains(text, "://") &&
		len(wordPattern.FindAllString(text, maxNameWords+1)) <= maxNameWords
}

// SetWorkflow gives a fix the workflow that a trace names. A name that could be a sentence
// is trace text, so the fix keeps only its hash, and readers look the name up in the index.
func (f *Fix) SetWorkflow(name string) {
	f.Workflow = name
	if name != "" && !IsSafeName(name) {
		f.Workflow, f.WorkflowTerm = "", analysis.Label(analysis.WorkflowField, name)
	}
}
