package cluster

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/callboard/callboard/protocol/wire"
)

func TestStatusAddsUpTheUnpricedModelsOfEveryShard(t *testing.T) {
	merged, err := wire.Marshal(mergeStatus(gjson.Parse(`[
		{"unpriced_models": [{"provider": "", "model": "a", "calls": 3}, {"provider": "ollama", "model": "b", "calls": 2}]},
		{"unpriced_models": []},
		{"unpriced_models": [{"provider": "ollama", "model": "b", "calls": 2}]}]`).Array()))
	want := `[{"provider":"ollama","model":"b","calls":4},{"provider":"","model":"a","calls":3}]`
	if status := gjson.ParseBytes(merged); err != nil || status.Get("unpriced_models").Raw != want || !strings.Contains(status.Get("how_to_price").Str, "--prices") {
		t.Errorf("got %s (%v), want the models %s and how to price them", merged, err, want)
	}
}
