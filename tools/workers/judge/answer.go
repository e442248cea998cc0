package judge

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/tools/llm/openai"
)

const maxExplanationChars = 2000

// answer is a model's reply to a question, parsed.
type answer struct {
	yes bool
	// score is from 0 to 1, or nil if the model gave none.
	score       *float64
	explanation string
}

// flags reports whether the answer is yes, with no score or one of at least threshold.
func (a answer) flags(threshold float64) bool {
	return a.yes && (a.score == nil || *a.score >= threshold)
}

// leadingWord matches a yes or no that stands by itself at the start, as in
// "**Answer:** Yes, it does". "No idea" and "yes/no" are not answers.
var leadingWord = regexp.MustCompile(`(?i)^[^\w{]*(?:(?:the |final )?(?:answer|verdict)(?: is)?\W+)?(yes|no|true|false)[*_"'\x60 ]*(?:$|[\r\n.,:;!(–—]+|- )`)

// parseAnswer reads the JSON that was asked for, or else plain words. Words come
// first when they open the reply, since an object after them may be a quotation.
func parseAnswer(reply string) (a answer, ok bool) {
	if a, ok = fromWords(reply); !ok {
		a, ok = fromObject(reply)
	}
	a.explanation = wire.Clip(strings.TrimSpace(a.explanation), maxExplanationChars)
	return a, ok
}

// fromWords parses a reply that starts with yes or no.
func fromWords(text string) (answer, bool) {
	match := leadingWord.FindStringSubmatch(text)
	if match == nil {
		return answer{}, false
	}
	word := strings.ToLower(match[1])
	return answer{yes: word == "yes" || word == "true", explanation: text[len(match[0]):]}, true
}

// fromObject parses a reply that holds a JSON object, under the field names that models
// commonly use.
func fromObject(reply string) (a answer, ok bool) {
	var object map[string]any
	if !openai.DecodeObject(reply, &object) {
		return a, false
	}
	field := map[string]string{}
	for name, value := range object {
		if value != nil {
			field[strings.ToLower(name)] = fmt.Sprint(value)
		}
	}
	word := cmp.Or(field["answer"], field["verdict"], field["result"], field["flagged"], field["value"], field["label"])
	a, ok = fromWords(word)
	a.score = parseScore(cmp.Or(field["score"], field["probability"]))
	if word == "" && a.score != nil {
		a.yes, ok = *a.score >= 0.5, true
	}
	a.score = cmp.Or(a.score, parseScore(field["confidence"]))
	a.explanation = cmp.Or(field["explanation"], field["reason"], field["reasoning"], a.explanation)
	return a, ok
}

// parseScore returns a score from 0 to 1, or nil. It also accepts marks out of ten and
// percentages.
func parseScore(text string) *float64 {
	text, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	switch score, err := strconv.ParseFloat(text, 64); {
	case err != nil || !(score >= 0 && score <= 100):
		return nil
	case percent || score > 10:
		return new(score / 100)
	case score > 1:
		return new(score / 10)
	default:
		return &score
	}
}
