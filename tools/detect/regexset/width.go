package regexset

// width computes Pattern.Width by counting instructions. A gap counts as its two threads that
// matter, the one that enters and the youngest inside, and a run of plain text counts by how far
// it overlaps itself.
func (p *program) width() (width int) {
	entries, free := make([]int32, len(p.instructions)), make([]bool, len(p.instructions))
	for _, h := range p.prefixes {
		entries[h.exit]++
	}
	for n, s := range p.instructions {
		if s.op == opSplit {
			entries[s.arg]++
		}
		if s.op != opFail && s.op != opMatch {
			entries[s.next]++
		}
		if s.subsumedBy > 1 {
			free[n], free[min(s.next, s.arg)] = true, true
		}
	}
	letter := func(s instruction) []rune {
		if s.op != opClass || len(p.classes[s.arg].all.Rune) != 1 {
			return nil
		}
		return p.classes[s.arg].all.Rune
	}
	goesOn := func(s instruction) bool {
		return letter(s) != nil && letter(p.instructions[s.next]) != nil && entries[s.next] == 1
	}
	for _, s := range p.instructions {
		if goesOn(s) {
			free[s.next] = true
		}
	}
	var run []rune
	for n, s := range p.instructions {
		if free[n] || s.op == opFail {
			continue
		}
		for run = run[:0]; letter(s) != nil; s = p.instructions[s.next] {
			run = append(run, FoldCase(letter(s)[0]))
			if !goesOn(s) {
				break
			}
		}
		width += selfOverlap(run)
	}
	return width
}

// selfOverlap returns the most prefixes of run that one text can end with, and at least 1. It
// uses the Knuth-Morris-Pratt failure function.
func selfOverlap(run []rune) (most int) {
	if len(run) < 2 {
		return 1
	}
	// By the length of a prefix: its longest proper border, and how many prefixes end it.
	border, count := make([]int, len(run)+1), make([]int, len(run)+1)
	for end := 1; end <= len(run); end++ {
		for shorter := end - 1; shorter > 0; {
			shorter = border[shorter]
			if run[shorter] == run[end-1] {
				border[end] = shorter + 1
				break
			}
		}
		count[end] = 1 + count[border[end]]
		most = max(most, count[end])
	}
	return most
}
