package classifiers

import (
	"math"
	"slices"
	"strings"
)

// sourceNumbers are the numbers found in a trace's inputs, tool results and documents.
type sourceNumbers struct {
	all      []float64
	operands []float64 // Those that are not part of a date, a time or an id.
	prices   []float64 // Those that look like money, in order.
	percents []float64
	texts    []string // What they were read from.
}

const longestNumber = 24 // Bytes.

var countWords = map[string]float64{
	"both": 2, "twice": 2, "half": 0.5, "year": 12, "annually": 12,
}

// read adds the numbers in a text.
func (f *sourceNumbers) read(text string) {
	f.texts = append(f.texts, text)
	for at := 0; at < len(text); at++ {
		if !isDigit(rune(text[at])) {
			continue
		}
		end := numberEnd(text, at)
		number, before := text[at:end], text[max(0, at-16):at]
		if len(number) <= longestNumber {
			value, step := parseNumber(number)
			f.all = append(f.all, value)
			if !isJoined(text, at, end) {
				f.operands = append(f.operands, value)
				if step < 1 || containsAny(before[max(0, len(before)-3):], currencySigns...) || containsAny(before, "price", "amount", "cost", "fare", "fee") {
					f.prices = append(f.prices, value)
				}
			}
			if value < 100 && (strings.HasPrefix(text[end:], "%") || strings.HasPrefix(text[end:], " percent") || containsAny(before, "percent", "pct", "rate", "discount", "tax")) {
				f.percents = append(f.percents, value)
			}
			if quantity, _ := parseQuantity(text[at:]); quantity != value {
				f.all, f.operands = append(f.all, quantity), append(f.operands, quantity)
			}
			if step == 0.001 { // A point may group thousands.
				f.all = append(f.all, value*1000)
			}
		}
		if strings.Contains(number, ",") && !containsAny(before[max(0, len(before)-3):], currencySigns...) { // It may be a list.
			for item := range strings.SplitSeq(number, ",") {
				value, _ := parseNumber(item)
				f.all, f.operands = append(f.all, value), append(f.operands, value)
			}
		}
		at = end
	}
}

// isJoined reports whether a number is a part of something longer.
func isJoined(text string, at, end int) bool {
	isWord := func(i int) bool {
		return i >= 0 && i < len(text) && (isDigit(rune(text[i])) || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
	}
	joins := func(i, beyond int) bool {
		return i >= 0 && i < len(text) && strings.IndexByte("-_:/", text[i]) >= 0 && isWord(beyond)
	}
	return isWord(at-1) || joins(at-1, at-2) || joins(end, end+1) && isDigit(rune(text[end+1]))
}

// unsupported returns the first amount that neither is among the numbers nor follows
// from them. An amount that is supported may support others, as a subtotal does.
func (f *sourceNumbers) unsupported(amounts []detail, answer string) (detail, bool) {
	var shown []float64
	settle := func(holds func(detail) bool) bool {
		before := len(amounts)
		amounts = slices.DeleteFunc(amounts, func(a detail) bool {
			if !holds(a) {
				return false
			}
			shown = append(shown, a.value)
			return true
		})
		return len(amounts) > 0 && len(amounts) < before
	}
	settle(f.has)
	if len(amounts) == 0 {
		return detail{}, false
	}
	counts := countsIn(answer)
	for round, again := 0, true; again && round < maxRounds; round++ {
		f.operands = append(f.operands, shown...)
		slices.Sort(f.operands)
		f.operands = slices.Compact(f.operands)
		again = settle(func(a detail) bool {
			firsts := f.operands[:min(len(f.operands), maxFirstOperands)]
			if len(firsts) > maxPaired && !strings.Contains(strings.ToLower(answer[max(0, a.at-32):a.at]), "total") {
				firsts = shown
			}
			return f.isDerived(a, firsts, counts) || isConsecutiveSum(a, f.prices) || isSignedSubsetSum(a, shown[max(0, len(shown)-maxTerms):], 0)
		})
	}
	if len(amounts) > 0 {
		f.readRareNotations()
		settle(f.has)
	}
	if len(amounts) == 0 {
		return detail{}, false
	}
	return amounts[0], true
}

// readRareNotations adds the numbers that are written in words, or in a unit that is stated apart
// from them. It is a second pass over the texts, so it is left until an amount has no other support.
func (f *sourceNumbers) readRareNotations() {
	var units []float64
	for _, text := range f.texts {
		units = append(units, statedUnits(text)...)
		f.all = append(f.all, spelledNumbers(text)...)
	}
	slices.Sort(units)
	for _, unit := range slices.Compact(units) {
		for _, number := range f.operands {
			f.all = append(f.all, number*unit)
		}
	}
}

const (
	// Among more distinct numbers than this, some pair gives nearly any amount, so the
	// answer must show one of the two, or call the amount a total.
	maxPaired        = 30
	maxFirstOperands = 500
	maxTerms         = 8
	maxRounds        = 4
)

// matchesValue reports whether value is the amount, within its rounding tolerance.
func (a detail) matchesValue(value float64) bool { return math.Abs(a.value-value) <= a.tolerance*1.001 }

// has reports whether one of the numbers is the amount, in whole units or in cents.
func (f *sourceNumbers) has(a detail) bool {
	return slices.ContainsFunc(f.all, func(v float64) bool { return a.matchesValue(v) || math.Abs(a.value*100-v) < 0.5 })
}

// countsIn returns the small numbers by which an answer may multiply: "3 nights", "both".
func countsIn(answer string) (counts []float64) {
	for at, end := nextWord(answer, 0); at < end && len(counts) < maxDetails; at, end = nextWord(answer, end) {
		word := strings.TrimFunc(answer[at:end], isPunctuation)
		lower := strings.ToLower(word)
		if count := max(countWords[lower], numberWords[lower]); count > 0 {
			counts = append(counts, count)
		} else if word == answer[at:end] && len(word) == 1 && isDigit(rune(word[0])) {
			counts = append(counts, float64(word[0]-'0'))
		}
	}
	return counts
}

// isDerived reports whether the amount is a sum, difference, product, share or
// percentage of an operand and one of firsts. The operands are sorted.
func (f *sourceNumbers) isDerived(a detail, firsts, counts []float64) bool {
	// gives reports whether times*x + plus is the amount for some operand x.
	gives := func(times, plus float64) bool {
		at, _ := slices.BinarySearch(f.operands, (a.value-plus)/times)
		return slices.ContainsFunc(f.operands[max(0, at-1):min(at+1, len(f.operands))], func(x float64) bool { return a.matchesValue(times*x + plus) })
	}
	return slices.ContainsFunc(counts, func(n float64) bool { return n > 0 && (gives(n, 0) || gives(1/n, 0)) }) ||
		slices.ContainsFunc(firsts, func(y float64) bool {
			return y > 0 && (gives(1, y) || gives(1, -y) || gives(y, 0) ||
				y < 1 && (gives(1+y, 0) || gives(1-y, 0)))
		}) ||
		slices.ContainsFunc(f.percents[:min(len(f.percents), maxPaired)], func(p float64) bool {
			return p > 0 && (gives(p/100, 0) || gives(1+p/100, 0) || gives(1-p/100, 0))
		})
}

// isConsecutiveSum reports whether some consecutive prices add up to the amount.
func isConsecutiveSum(a detail, prices []float64) bool {
	sum, from := 0.0, 0
	for to, price := range prices {
		for sum += price; sum > a.value && !a.matchesValue(sum) && from <= to; from++ {
			sum -= prices[from]
		}
		if a.matchesValue(sum) {
			return true
		}
	}
	return false
}

// isSignedSubsetSum reports whether adding and taking away some of the terms leads from sum to
// the amount.
func isSignedSubsetSum(a detail, terms []float64, sum float64) bool {
	return a.matchesValue(sum) || len(terms) > 0 &&
		(isSignedSubsetSum(a, terms[1:], sum) || isSignedSubsetSum(a, terms[1:], sum+terms[0]) || isSignedSubsetSum(a, terms[1:], sum-terms[0]))
}
