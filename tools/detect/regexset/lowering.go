package regexset

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A lowering turns one of Go's programs into heads and steps.
type lowering struct {
	Pattern
	insts []syntax.Inst
	// By instruction: how many ways lead to it, and whether it needs no step.
	entries []int32
	spared  []bool
}

func lower(compiled *syntax.Prog) *Pattern {
	l := lowering{insts: compiled.Inst, entries: make([]int32, len(compiled.Inst)), spared: make([]bool, len(compiled.Inst))}
	start := l.past(uint32(compiled.Start))
	l.entries[start]++
	for pc := range l.insts {
		switch inst := &l.insts[pc]; inst.Op {
		case syntax.InstNop, syntax.InstCapture:
			l.spared[pc] = true
		case syntax.InstFail, syntax.InstMatch:
		case syntax.InstAlt, syntax.InstAltMatch:
			inst.Arg = l.past(inst.Arg)
			l.entries[inst.Arg]++
			fallthrough
		default:
			inst.Out = l.past(inst.Out)
			l.entries[inst.Out]++
		}
	}
	l.takeHeads(start, 0, undecided, make([]byte, 1, longestHead+utf8.UTFMax))
	l.writeSteps()
	l.markGaps()
	l.Width = l.width()
	return new(l.Pattern)
}

// past skips the instructions that do nothing for a search.
func (l *lowering) past(pc uint32) uint32 {
	for l.insts[pc].Op == syntax.InstNop || l.insts[pc].Op == syntax.InstCapture {
		pc = l.insts[pc].Out
	}
	return pc
}

// A casing says how letters are compared. A head has one for all of its letters.
type casing uint8

const (
	undecided casing = iota
	exact
	ignored
)

// literal returns the one character that an instruction reads, if it reads only one.
func literal(inst *syntax.Inst) (r rune, c casing, ok bool) {
	switch {
	case len(inst.Rune) != 1 || !utf8.ValidRune(inst.Rune[0]):
		return 0, undecided, false
	case unicode.SimpleFold(inst.Rune[0]) == inst.Rune[0]:
		return inst.Rune[0], undecided, true
	case syntax.Flags(inst.Arg)&syntax.FoldCase != 0:
		return Fold(inst.Rune[0]), ignored, true
	}
	return inst.Rune[0], exact, true
}

// takeHeads goes as far as one path alone leads to each instruction. The first byte
// of text is room for the manner.
func (l *lowering) takeHeads(pc uint32, needs syntax.EmptyOp, c casing, text []byte) {
	inst := &l.insts[pc]
	r, its, isLiteral := literal(inst)
	switch alone := l.entries[pc] == 1; {
	case alone && (inst.Op == syntax.InstAlt || inst.Op == syntax.InstAltMatch):
		l.takeHeads(inst.Out, needs, c, text)
		l.takeHeads(inst.Arg, needs, c, text)
	case alone && inst.Op == syntax.InstEmptyWidth && len(text) == 1:
		l.takeHeads(inst.Out, needs|syntax.EmptyOp(inst.Arg), c, text)
	case alone && isLiteral && len(text) < longestHead && (c == its || min(c, its) == undecided):
		l.takeHeads(inst.Out, needs, max(c, its), utf8.AppendRune(text, r))
	default:
		if text[0] = byte(needs); c == ignored {
			text[0] |= anyCase
		}
		l.heads = append(l.heads, head{string(text), pc})
		return
	}
	l.spared[pc] = true
}

func (l *lowering) writeSteps() {
	places, count := make([]thread, len(l.insts)), thread(0)
	for pc, spared := range l.spared {
		if places[pc] = count; !spared {
			count++
		}
	}
	for n := range l.heads {
		l.heads[n].exit = places[l.heads[n].exit]
	}
	l.steps = make([]step, 0, count)
	classes := map[classKey]uint32{}
	for pc := range l.insts {
		if l.spared[pc] {
			continue
		}
		inst := &l.insts[pc]
		s := step{next: places[inst.Out]}
		switch inst.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			s.does = matches
		case syntax.InstAlt, syntax.InstAltMatch:
			s.does, s.arg = forks, places[inst.Arg]
		case syntax.InstEmptyWidth:
			s.does, s.arg = asserts, inst.Arg
		default:
			s.does, s.arg = reads, l.classOf(inst, classes)
		}
		l.steps = append(l.steps, s)
	}
}

// A classKey is a character and its casing, or else the ranges that the copies of a repeat share.
type classKey struct {
	r      rune
	casing casing
	ranges *rune
}

func (l *lowering) classOf(inst *syntax.Inst, known map[classKey]uint32) uint32 {
	r, c, isLiteral := literal(inst)
	key := classKey{r, c, nil}
	if !isLiteral {
		if key.r = -1; len(inst.Rune) > 0 {
			key.ranges = &inst.Rune[0]
		}
	}
	place, ok := known[key]
	if !ok {
		all := syntax.Inst{Arg: inst.Arg, Rune: slices.Clone(inst.Rune)} // A part would keep the whole tree.
		place, l.classes = uint32(len(l.classes)), append(l.classes, class{setOf(all.MatchRune), all})
		known[key] = place
	}
	return place
}

// markGaps finds the forks of each repeat such as .{0,40}, which lie side by side
// with the last one first.
func (p *program) markGaps() {
	first, class, exit := -1, uint32(0), thread(0)
	for n, fork := range p.steps {
		onward, out := fork.next, fork.arg
		if fork.does == forks && (p.steps[onward].does != reads || onward > out) {
			onward, out = out, onward // The repeat is lazy.
		}
		switch {
		case fork.does != forks || p.steps[onward].does != reads:
			first = -1
		case p.steps[onward].next == out:
			first, class, exit = n, p.steps[onward].arg, out
		case first >= 0 && p.steps[onward] == step{does: reads, next: thread(n - 1), arg: class} && out == exit:
			for earlier := first; earlier < n; earlier++ {
				p.steps[earlier].outdone++
			}
		default:
			first = -1
		}
	}
}
