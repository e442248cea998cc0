package console

import (
	"cmp"

	"github.com/callboard/callboard/protocol/fault"
)

// ratingQuestion is the evaluation that people's ratings answer. Queries know it as score.rating.
const ratingQuestion = "rating"

var ratingScores = map[string]float64{"good": 1, "bad": 0}

// rateTrace records a person's rating of the trace that the form names. It leaves out one that only
// repeats their last, so a form that is sent twice counts once.
func rateTrace(r *pageRequest) error {
	id, value, comment := r.PostForm.Get(idField), r.Param("rating"), r.Param("comment")
	score, known := ratingScores[value]
	if !known {
		return fault.Invalid("Choose Good or Bad.")
	}
	author := cmp.Or(r.Email(), "a console user")
	if err := r.load(r.optionalQuery("earlier", "get_trace_evaluations", object{"trace_id": id, "limit": 100, "response_limit": 100})); err != nil {
		return err
	}
	var last any
	for _, evaluation := range field[[]any](r.Data, "earlier", "evaluations") {
		for _, response := range field[[]any](evaluation, "responses") {
			if field[string](evaluation, "question") == ratingQuestion && field[string](response, "author") == author {
				last = response
			}
		}
	}
	if field[string](last, "value") != value || field[string](last, "explanation") != comment {
		response := object{"value": value, "score": score, "explanation": comment, "author": author}
		if _, err := r.callTool("log_evaluation", object{"trace_id": id, "question": ratingQuestion, "response": response}); err != nil {
			return err
		}
	}
	return r.doneAt(r.URL.RequestURI(), notice{Text: "Your rating is saved."})
}
