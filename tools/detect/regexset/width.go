package regexset

// width counts the steps. A gap counts as its two threads that matter, the one that
// enters and the youngest inside, and plain text by how far it overlaps itself.
func (p *program) width() (width int) {
	entries, free := make([]int32, len(p.steps)), make([]bool, len(p.steps))
	for _, h := range p.heads {
		entries[h.exit]++
	}
	for n, s := range p.steps {
		if s.does == forks {
			entries[s.arg]++
		}
		if s.does != fails && s.does != matches {
			entries[s.next]++
		}
		if s.outdone > 1 {
			free[n], free[min(s.next, s.arg)] = true, true
		}
	}
	letter := func(s step) []rune {
		if s.does != reads || len(p.classes[s.arg].all.Rune) != 1 {
			return nil
		}
		return p.classes[s.arg].all.Rune
	}
	goesOn := func(s step) bool { return letter(s) != nil && letter(p.steps[s.next]) != nil && entries[s.next] == 1 }
	for _, s := range p.steps {
		if goesOn(s) {
			free[s.next] = true
		}
	}
	var run []rune
	for n, s := range p.steps {
		if free[n] || s.does == fails {
			continue
		}
		for run = run[:0]; letter(s) != nil; s = p.steps[s.next] {
			if run = append(run, Fold(letter(s)[0])); !goesOn(s) {
				break
			}
		}
		width += overlap(run)
	}
	return width
}

// overlap returns the most starts of a run that one text can end with, and at least 1.
func overlap(run []rune) (most int) {
	if len(run) < 2 {
		return 1
	}
	// By the length of a start: its longest shorter one that also ends it, and how many do.
	border, count := make([]int, len(run)+1), make([]int, len(run)+1)
	for end := 1; end <= len(run); end++ {
		for shorter := end - 1; shorter > 0; {
			if shorter = border[shorter]; run[shorter] == run[end-1] {
				border[end] = shorter + 1
				break
			}
		}
		count[end] = 1 + count[border[end]]
		most = max(most, count[end])
	}
	return most
}
