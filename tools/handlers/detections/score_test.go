package detections_test

import (
	"testing"

	. "github.com/callboard/callboard/tools/toolstest"
)

func TestARuleOnAScoreFollowsEachLaterAnswer(t *testing.T) {
	p := New(t)
	group := p.Call("create_detection_group", Args{"name": "Scores"}).Get("id").Str
	low := Args{"conditions": []Args{{"field": "score.helpful", "operator": "<", "value": 0.5}}}
	p.Call("create_detection", Args{"display_name": "Unhelpful", "group_id": group, "type": "conditional", "config": low})
	sent := Trace(Span{Attrs: Args{"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.value": 0.75}})
	p.Send(sent)
	for _, step := range []struct {
		response Args
		want     []any
	}{
		{Args{"value": "no"}, []any{0.75, nil, 1}},
		{Args{"value": 0}, []any{0.375, "Unhelpful", 1}},
		{Args{"value": 9, "score": 0.75}, []any{0.5, nil, 1}},
	} {
		p.Call("log_evaluation", Args{"trace_id": ID(sent), "question": "helpful", "response": step.response})
		Has(t, p.Call("aggregate", Args{"group_by": []string{"score.helpful", "detection"}}), Args{"rows": [][]any{step.want}})
	}
}
