// Package regexset finds which of many regular expressions match a text, in one pass and at a
// few nanoseconds a byte. A pattern matches if Go's regexp matches the text as it is, or with
// JSON's escapes undone.
//
// Each pattern is compiled to an NFA (a program), and a Set runs the merged programs as a lazily
// built DFA (an automaton). The package has no I/O, and imports only protocol/wire.
package regexset

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	maxBytes        = 8 << 10
	maxInstructions = 32 << 10
	maxBroadClasses = 256
)

// Pattern is a compiled regular expression.
type Pattern struct {
	program
	// Width bounds the NFA threads that the pattern runs at one character of any text. When the
	// DFA cannot cache the states, the time for a character is proportional to it.
	Width int
	// Weight estimates the pattern's memory in bytes, and also stands for the time to compile
	// it.
	Weight int
	// Text is the case-folded text of a pattern made by Literal, and is empty for others.
	// Literals with equal Text match the same texts.
	Text string

	expression string
	flags      syntax.Flags
}

// FindAll returns the texts that the pattern matches. Unlike a Set it finds where they start, but it
// compiles the pattern again and is far slower, so it is for short texts.
func (p *Pattern) FindAll(text string) []string {
	parsed, err := syntax.Parse(p.expression, p.flags)
	if err != nil {
		return nil
	}
	compiled, err := regexp.Compile(parsed.String())
	if err != nil {
		return nil
	}
	return compiled.FindAllString(text, -1)
}

// broadClass matches a Unicode class, and the end of a range that may go beyond
// ASCII. Go's parser folds the case of each character in those, in up to 4 ms.
var broadClass = regexp.MustCompile(`\\[pP]|-(\\x\{|[^\x00-\x7f])`)

const broadClassWeight = 16 << 10

// broadClasses counts the Unicode classes and non-ASCII ranges in an expression. It may count
// too many, but does not count the hyphens in a plain list of words.
func broadClasses(expression string) int {
	plain, rest, _ := strings.Cut(expression, "[")
	return strings.Count(plain, `\p`) + strings.Count(plain, `\P`) + len(broadClass.FindAllStringIndex(rest, maxBroadClasses+1))
}

// Compile compiles an expression in RE2 syntax. Its errors are worded for the user who wrote it.
func Compile(expression string, caseSensitive bool) (*Pattern, error) {
	if caseSensitive {
		return compile(expression, syntax.Perl)
	}
	return compile(expression, syntax.Perl|syntax.FoldCase)
}

// Literal returns a pattern that matches the given text, ignoring case. Few different literals
// can end at one character, so the end adds nothing to Width. That holds only if a Set is given
// each Text once.
func Literal(text string) (*Pattern, error) {
	p, err := compile(text, syntax.Literal|syntax.FoldCase)
	if err == nil {
		p.Text, p.Width, p.Weight = strings.Map(FoldCase, text), p.Width-1, p.Weight+len(text)
	}
	return p, err
}

func compile(expression string, flags syntax.Flags) (*Pattern, error) {
	if len(expression) > maxBytes {
		return nil, fmt.Errorf("it is longer than the limit of 8 KiB (%d bytes)", maxBytes)
	}
	broad := 0
	if flags&syntax.Literal == 0 {
		broad = broadClasses(expression)
	}
	if broad > maxBroadClasses {
		return nil, fmt.Errorf("it is past the limit of %d Unicode classes and ranges", maxBroadClasses)
	}
	tree, err := syntax.Parse(expression, flags)
	if err != nil {
		return nil, explainSyntaxError(err)
	}
	if estimateInstructions(tree) > maxInstructions {
		return nil, fmt.Errorf("with its repeats written out it is past the limit of %d steps", maxInstructions)
	}
	compiled, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := lower(compiled)
	p.Weight, p.expression, p.flags = p.bytes()+broad*broadClassWeight, expression, flags
	return p, nil
}

// estimateInstructions returns about how many instructions a tree compiles to. It is checked
// before compiling, since 8 KiB of repeats can make a million.
func estimateInstructions(tree *syntax.Regexp) (count int) {
	for _, sub := range tree.Sub {
		count += estimateInstructions(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpConcat:
		return count
	case syntax.OpRepeat:
		return max(tree.Min, tree.Max, 1)*count + max(tree.Max-tree.Min, 1)
	}
	return count + max(len(tree.Sub), 1)
}

// unsupportedSyntax lists the features of other regex dialects that RE2 lacks, by how they
// start.
var unsupportedSyntax = []struct{ starts, name string }{
	{`(?= (?! (?<= (?<!`, "lookahead or lookbehind"},
	{`\1 \2 \3 \4 \5 \6 \7 \8 \9 \k \g (?P=`, "backreferences"},
	{`(?> ++ *+ ?+`, "atomic groups or possessive repeats"},
}

// explainSyntaxError rewords a parser's error for a user, and names an unsupported feature.
func explainSyntaxError(err error) error {
	cause, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return err
	}
	for _, feature := range unsupportedSyntax {
		for start := range strings.FieldsSeq(feature.starts) {
			if strings.HasPrefix(cause.Expr, start) {
				return fmt.Errorf("RE2 has no %s, as in `%s`", feature.name, start)
			}
		}
	}
	return fmt.Errorf("it is not RE2 syntax: %s at `%.80s`", cause.Code, cause.Expr)
}
