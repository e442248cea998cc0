package prices_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/callboard/callboard/protocol/trace"
	"github.com/callboard/callboard/protocol/trace/prices"
)

func TestOverridesAddAndReplace(t *testing.T) {
	table := tableOf(t, "\uFEFF"+`{"GPT-5": {"input": 10, "output": 0}, "gpt-4-0613": {"input": 20, "output": 0},
		"claude-sonnet-4": {"input": 10, "output": 0, "regional": 2, "cache_write": 20, "cache_write_1h": 40},
		"providers": {"input": 50, "output": 0, "long": {"above": 99999, "input": 60, "output": 0}},
		"ollama/House": {"input": "30.0", "output": 0, "also": ["house-2"]},} // Ours`)
	modelsCost(t, table, "", map[string]float64{
		"gpt-5-2025-08-07": 1, "gpt-5-chat-latest": 1, "gpt-5-mini": 0.025, "gpt-4-0613": 2, "gpt-4": 3, "providers": 6,
		"ollama/house": 3, "house-2": 3, "house": unpriced, "ollama/gpt-5": unpriced, "claude-4-sonnet": 1,
		"us.anthropic.claude-sonnet-4-20250514-v1:0": 2, "global.anthropic.claude-sonnet-4-20250514-v1:0": 1,
	})
	modelsCost(t, table, "ollama", map[string]float64{"house": 3, "house-2": 3})
	costs(t, table, trace.Call{Model: "claude-sonnet-4", Usage: trace.Usage{Prompt: 300_000, CacheWrite: 200_000, CacheWriteHour: 100_000}}, 7)
}

const (
	providersJSON = `[{"id": "acme", "name": "Acme", "model_match": {"regex": "^(?!.*-tts)rocket"}, "models": [
		{"id": "rocket", "match": {"starts_with": "Rocket"}, "deprecated": true, "prices": [
			{"prices": {"input_mtok": 0.5}},
			{"constraint": {"start_time": "23:00:00+01:00", "end_time": "02:00:00Z"}, "prices": {"input_mtok": {"base": 1, "tiers": [{"start": 5e4, "price": 2}]}}}]}]},
		{"id": "openai", "models": [{"id": "gpt-4o", "match": {"equals": "gpt-4o"}, "prices": {"input_mtok": 7, "future_kcount": 1}}]}]`
	providersScript = "\"use strict\";const W=[{id:\"acme\",name:'The \"best\" id: \\'A\\'',description:`two\nlines`,model_match:{regex:\"^(?!.*-tts)rocket\"},models:[" +
		`{id:"rocket",match:{starts_with:"Rocket"},deprecated:!0,prices:[{prices:{input_mtok:.5}},` +
		`{constraint:{start_time:"23:00:00+01:00",end_time:"02:00:00Z",type:"time_of_date"},prices:{input_mtok:{base:1,tiers:[{start:5e4,price:2}]}}}]}]},` +
		`{id:"openai",models:[{id:"gpt-4o",match:{equals:"gpt-4o"},prices:{input_mtok:7}}]}],ee={};function f(){return W}`
)

func tarball(t *testing.T, path, content string) string {
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	archive := tar.NewWriter(zipped)
	if err := errors.Join(archive.AddFS(fstest.MapFS{path: {Data: []byte(content)}}), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestTheDataOfGenaiPricesIsReadInEachForm(t *testing.T) {
	for form, file := range map[string]string{
		"list": providersJSON, "object": `{"units": {}, "providers": ` + providersJSON + `}`,
		"bundle": providersScript, "npm package": tarball(t, "package/dist/index.js", providersScript),
	} {
		t.Run(form, func(t *testing.T) {
			table := tableOf(t, file, `{"house": {"input": 10, "output": 0}}`)
			modelsCost(t, table, "", map[string]float64{
				"rocket-2": 0.05, "rocket-2-tts": unpriced, "gpt-4o": 0.7, "gpt-4o-mini": 0.015, "claude-haiku-4-5": 0.1, "house": 1,
			})
			for hour, usd := range map[string]float64{"21:59": 0.05, "22:00": 0.2, "01:59": 0.2, "02:00": 0.05} {
				costs(t, table, trace.Call{Model: "rocket", At: at("2026-01-01 " + hour)}, usd)
			}
		})
	}
	modelsCost(t, tableOf(t), "", map[string]float64{"gpt-4o": 0.25, "rocket": unpriced}) // Other tables are not changed.
}

func TestABadFileNamesItsFault(t *testing.T) {
	model := func(members string) string { return `[{"id": "p", "models": [{"id": "m", ` + members + `}]}]` }
	for _, c := range [][2]string{
		{``, "not valid JSON"},
		{`7`, "want a JSON object"},
		{`{"m": {"input": "$1"}}`, `model "m": input: "$1" is not a plain number`},
		{`{"m": {"input": 1}}`, `model "m": output must be given`},
		{`{"m": {"input": -1, "output": 1}}`, `model "m": input must be given, from 0`},
		{`{"m": {"inptu": 1}}`, `inptu`},
		{`{"m": {"input": 1, "output": 1, "long": {"above": 9}}}`, `model "m": long.input`},
		{`{"M": {"input": 1, "output": 1}, "m": {"input": 2, "output": 2}}`, `also a name of "M"`},
		{`[]`, "list of providers is empty"},
		{`[{"input": 1}]`, "provider 1 of the list must have an id and models"},
		{model(`"prices": {}`), `provider "p": model "m": match and prices must be given`},
		{model(`"match": {"like": "m"}, "prices": {}`), "a match must have one of"},
		{model(`"match": {"regex": "("}, "prices": {}`), `regex "("`},
		{model(`"match": {"equals": "m"}, "prices": {"input_mtok": -1}`), "rate -1 must be"},
		{model(`"match": {"equals": "m"}, "prices": [{"constraint": {"start_date": "May"}, "prices": {}}]`), "must have a start_date"},
		{tarball(t, "package/index.js", ""), "not the npm package"},
		{`const W = [{id: "p", models: load()}]`, "not plain data"},
	} {
		if err := new(prices.Table).Add([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q: got %v, want %q", c[0], err, c[1])
		}
	}
}
