package classifiers

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// scales maps the words and suffixes that multiply a number, in lower case and in the singular.
var scales = map[string]float64{
	"hundred": 1e2, "k": 1e3, "thousand": 1e3, "lakh": 1e5, "m": 1e6, "mm": 1e6, "mn": 1e6, "mln": 1e6, "mio": 1e6, "million": 1e6,
	"cr": 1e7, "crore": 1e7, "b": 1e9, "bn": 1e9, "bln": 1e9, "billion": 1e9, "t": 1e12, "tn": 1e12, "trillion": 1e12,
}

// numberEnd returns the end of the digits, commas and points that start at a digit.
func numberEnd(text string, at int) int {
	for at < len(text) {
		c := rune(text[at])
		if !isDigit(c) && (c != ',' && c != '.' || at+1 == len(text) || !isDigit(rune(text[at+1]))) {
			break
		}
		at++
	}
	return at
}

// parseNumber reads a number such as 1,250.50 or 1.250,50. step is the value of its last digit's
// position, such as 0.01.
func parseNumber(number string) (value, step float64) {
	point := strings.LastIndexAny(number, ".,")
	if point >= 0 && len(number)-point == 4 && (number[point] == ',' || strings.IndexByte(number, '.') < point) {
		point = -1
	}
	step = 1
	for i, c := range []byte(number) {
		if isDigit(rune(c)) {
			value = value*10 + float64(c-'0')
			if point >= 0 && i > point {
				step /= 10
			}
		}
	}
	return value * step, step
}

// parseQuantity is parseNumber for a number at the start of a text, with all that belongs to it:
// 1 250 000, 1'250, 5e7, 50M or 50 million.
func parseQuantity(text string) (value, step float64) {
	end := groupedNumberEnd(text, 0)
	value, step = parseNumber(text[:end])
	scale := scaleOf(text[end:], value)
	return value * scale, step * scale
}

// groupedNumberEnd is numberEnd for a number whose thousands may be set off by spaces or apostrophes.
func groupedNumberEnd(text string, at int) int {
	end := numberEnd(text, at)
	for group := at; end-group <= 3 && end-at < longestNumber; end = numberEnd(text, group) {
		group = nextGroup(text, end)
		if group < 0 {
			break
		}
	}
	return end
}

// nextGroup returns the start of the three digits that follow a thousands separator, or -1.
func nextGroup(text string, at int) int {
	for _, separator := range [...]string{" ", "'", "’", "\u00a0", "\u202f", "\u2009"} {
		if rest, ok := strings.CutPrefix(text[at:], separator); ok && leadingDigits(rest) == 3 {
			return at + len(separator)
		}
	}
	return -1
}

func leadingDigits(text string) (count int) {
	for count < len(text) && isDigit(rune(text[count])) {
		count++
	}
	return count
}

var (
	exponent = regexp.MustCompile(`^[eE]([+-]?\d{1,2})\b`)
	// upperBound matches the rest of a range, as in "50-60 million".
	upperBound = regexp.MustCompile(`^(?: ?[-–] ?| to | and )[$€£¥₹]?(\d[\d.]{0,8})`)
)

// scaleOf returns the factor by which the text after a number multiplies it.
func scaleOf(after string, number float64) float64 {
	if after == "" {
		return 1
	}
	if after[0]|0x20 == 'e' {
		if match := exponent.FindStringSubmatch(after); match != nil {
			power, _ := strconv.Atoi(match[1])
			return math.Pow10(power)
		}
	}
	if containsAny(after[:min(len(after), len(" and "))], "-", "–", " to ", " and ") {
		if match := upperBound.FindStringSubmatch(after); match != nil {
			if upper, _ := parseNumber(match[1]); upper > number {
				after = after[len(match[0]):]
			}
		}
	}
	const longestScale = len(" thousands ")
	word := strings.TrimLeft(after[:min(len(after), longestScale+2)], " -*\u00a0\u202f")
	if end := strings.IndexFunc(word, func(r rune) bool { return !isDigit(r) && (r|0x20 < 'a' || r|0x20 > 'z') }); end >= 0 {
		word = word[:end]
	}
	if len(word) == 1 && strings.HasPrefix(after, " "+word+"-") {
		return 1 // The letter starts a word, such as T-shirt.
	}
	return max(1, scales[strings.TrimSuffix(strings.ToLower(word), "s")])
}

// statedUnits returns the scales that a text gives for all its figures, as a table does with "in
// millions" and a JSON key with "revenue_millions".
func statedUnits(text string) (units []float64) {
	for _, word := range [...]string{"thousand", "million", "billion"} {
		if containsAny(text, word[1:]+"s", "_"+word) {
			units = append(units, scales[word])
		}
	}
	return units
}

var numberWords = map[string]float64{
	"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
	"eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14, "fifteen": 15, "sixteen": 16, "seventeen": 17, "eighteen": 18, "nineteen": 19,
	"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90,
}

// spelledNumbers returns the numbers that a text writes in words, such as "two hundred and fifty".
func spelledNumbers(text string) (numbers []float64) {
	var total, group float64 // group is the part since the last "thousand" or larger scale.
	for word := range strings.FieldsFuncSeq(strings.ToLower(text)+" end", func(r rune) bool { return r < 'a' || r > 'z' }) {
		switch scale := scales[word]; {
		case numberWords[word] > 0:
			group += numberWords[word]
		case word == "hundred":
			group = max(1, group) * scale
		case scale > 0 && len(word) > len("mln") && group > 0:
			total, group = total+group*scale, 0
		case word != "and" && total+group > 0:
			numbers = append(numbers, total+group)
			total, group = 0, 0
		}
	}
	return numbers
}
