package regexset

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// lowering holds the state of translating a syntax.Prog into literal prefixes and instructions.
type lowering struct {
	Pattern
	insts []syntax.Inst
	// For each of insts: how many edges lead to it, and whether the output leaves it out.
	inDegree []int32
	omitted  []bool
}

// lower translates a program of Go's regexp compiler into a Pattern.
func lower(compiled *syntax.Prog) *Pattern {
	l := lowering{insts: compiled.Inst, inDegree: make([]int32, len(compiled.Inst)), omitted: make([]bool, len(compiled.Inst))}
	start := l.skipNoOps(uint32(compiled.Start))
	l.inDegree[start]++
	for pc := range l.insts {
		switch inst := &l.insts[pc]; inst.Op {
		case syntax.InstNop, syntax.InstCapture:
			l.omitted[pc] = true
		case syntax.InstFail, syntax.InstMatch:
		case syntax.InstAlt, syntax.InstAltMatch:
			inst.Arg = l.skipNoOps(inst.Arg)
			l.inDegree[inst.Arg]++
			fallthrough
		default:
			inst.Out = l.skipNoOps(inst.Out)
			l.inDegree[inst.Out]++
		}
	}
	l.extractPrefixes(start, 0, caseUndecided, make([]byte, 1, maxPrefixBytes+utf8.UTFMax))
	l.emitInstructions()
	l.markGaps()
	l.Width = l.width()
	return new(l.Pattern)
}

// skipNoOps returns the first instruction from pc on that is neither a no-op nor a capture.
func (l *lowering) skipNoOps(pc uint32) uint32 {
	for l.insts[pc].Op == syntax.InstNop || l.insts[pc].Op == syntax.InstCapture {
		pc = l.insts[pc].Out
	}
	return pc
}

// caseMode says how letters are compared. A literal prefix has one mode for all of its letters.
type caseMode uint8

const (
	caseUndecided caseMode = iota
	caseExact
	caseIgnored
)

// literal returns the one character that an instruction reads, if it reads only one.
func literal(inst *syntax.Inst) (r rune, c caseMode, ok bool) {
	switch {
	case len(inst.Rune) != 1 || !utf8.ValidRune(inst.Rune[0]):
		return 0, caseUndecided, false
	case unicode.SimpleFold(inst.Rune[0]) == inst.Rune[0]:
		return inst.Rune[0], caseUndecided, true
	case syntax.Flags(inst.Arg)&syntax.FoldCase != 0:
		return FoldCase(inst.Rune[0]), caseIgnored, true
	}
	return inst.Rune[0], caseExact, true
}

// extractPrefixes turns the instructions from pc on into literal prefixes, for as long as only
// one path leads to each. The first byte of text is reserved for the flags.
func (l *lowering) extractPrefixes(pc uint32, needs syntax.EmptyOp, c caseMode, text []byte) {
	inst := &l.insts[pc]
	r, its, isLiteral := literal(inst)
	switch alone := l.inDegree[pc] == 1; {
	case alone && (inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch):
		l.extractPrefixes(inst.Out, needs, c, text)
		l.extractPrefixes(inst.Arg, needs, c, text)
	case alone && inst.Op == syntax.InstEmptyWidth && len(text) == 1:
		l.extractPrefixes(inst.Out, needs|syntax.EmptyOp(inst.Arg), c, text)
	case alone && isLiteral && len(text) < maxPrefixBytes && (c == its || min(c, its) == caseUndecided):
		l.extractPrefixes(inst.Out, needs, max(c, its), utf8.AppendRune(text, r))
	default:
		text[0] = byte(needs)
		if c == caseIgnored {
			text[0] |= ignoreCaseFlag
		}
		l.prefixes = append(l.prefixes, literalPrefix{string(text), pc})
		return
	}
	l.omitted[pc] = true
}

// emitInstructions translates and renumbers the instructions that are not omitted.
func (l *lowering) emitInstructions() {
	indexes, count := make([]thread, len(l.insts)), thread(0)
	for pc, omitted := range l.omitted {
		indexes[pc] = count
		if !omitted {
			count++
		}
	}
	for n := range l.prefixes {
		l.prefixes[n].exit = indexes[l.prefixes[n].exit]
	}
	l.instructions = make([]instruction, 0, count)
	classes := map[classKey]uint32{}
	for pc := range l.insts {
		if l.omitted[pc] {
			continue
		}
		inst := &l.insts[pc]
		s := instruction{next: indexes[inst.Out]}
		switch inst.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			s.op = opMatch
		case syntax.InstAlt, syntax.InstAltMatch:
			s.op, s.arg = opSplit, indexes[inst.Arg]
		case syntax.InstEmptyWidth:
			s.op, s.arg = opAssert, inst.Arg
		default:
			s.op, s.arg = opClass, l.classOf(inst, classes)
		}
		l.instructions = append(l.instructions, s)
	}
}

// classKey identifies a character class: by a character and its case mode, or else by the ranges
// that the copies of a repeat share.
type classKey struct {
	r      rune
	casing caseMode
	ranges *rune
}

// classOf returns the index of the class that an instruction reads, and adds the class if it is
// new.
func (l *lowering) classOf(inst *syntax.Inst, known map[classKey]uint32) uint32 {
	r, c, isLiteral := literal(inst)
	key := classKey{r, c, nil}
	if !isLiteral {
		key.r = -1
		if len(inst.Rune) > 0 {
			key.ranges = &inst.Rune[0]
		}
	}
	index, ok := known[key]
	if !ok {
		all := syntax.Inst{Arg: inst.Arg, Rune: slices.Clone(inst.Rune)} // A part would keep the whole tree.
		index, l.classes = uint32(len(l.classes)), append(l.classes, charClass{setOf(all.MatchRune), all})
		known[key] = index
	}
	return index
}

// markGaps sets subsumedBy on the splits of each gap, which is a bounded repeat such as .{0,40}.
// A gap's splits lie side by side, with the last one first.
func (p *program) markGaps() {
	first, class, exit := -1, uint32(0), thread(0)
	for n, fork := range p.instructions {
		onward, out := fork.next, fork.arg
		if fork.op == opSplit && (p.instructions[onward].op != opClass || onward > out) {
			onward, out = out, onward // The repeat is lazy.
		}
		switch {
		case fork.op != opSplit || p.instructions[onward].op != opClass:
			first = -1
		case p.instructions[onward].next == out:
			first, class, exit = n, p.instructions[onward].arg, out
		case first >= 0 && p.instructions[onward] == instruction{op: opClass, next: thread(n - 1), arg: class} && out == exit:
			for earlier := first; earlier < n; earlier++ {
				p.instructions[earlier].subsumedBy++
			}
		default:
			first = -1
		}
	}
}
