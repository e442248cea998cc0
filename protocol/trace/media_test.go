package trace

import (
	"encoding/json"
	"strings"
	"testing"
)

// mediaData has no file signature, so only its surroundings show what it is.
var mediaData = strings.Repeat("Qk9HVVM+ZGF0YS8x", 20) + "=="

func assembleWithMedia(t *testing.T, attrs Attrs) *Trace {
	t.Helper()
	attrs = append(attrs, Attr{"gen_ai.operation.name", String("chat")})
	got := Assemble(ID{1}, []Record{{ID: SpanID{1}}, {ID: SpanID{2}, Parent: SpanID{1}, Attrs: attrs}}, nil)
	texts := []string{got.Input, got.Output, got.Spans[1].Input, got.Spans[1].Output}
	got.Spans[1].Texts(func(text string) { texts = append(texts, text) })
	if all := strings.Join(texts, "\n"); strings.Contains(all, mediaData[:12]) {
		t.Errorf("media data in %s", all)
	}
	return got
}

func TestMediaIsNeverText(t *testing.T) {
	for name, block := range map[string]string{
		"GenAI blob":   `{"type":"blob","modality":"image","mime_type":"image/png","content":"DATA"}`,
		"GenAI uri":    `{"type":"uri","modality":"video","uri":"data:video/mp4;base64,DATA"}`,
		"OpenAI image": `{"type":"image_url","image_url":{"url":"data:image/png;base64,DATA"}}`,
		"OpenAI audio": `{"type":"input_audio","input_audio":{"data":"DATA","format":"wav"}}`,
		"OpenAI file":  `{"type":"file","file":{"filename":"a.pdf","file_data":"DATA"}}`,
		"Anthropic":    `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"DATA"}}`,
		"Gemini":       `{"inline_data":{"data":"DATA","mime_type":"audio/ogg"}}`,
		"Vercel image": `{"type":"image","image":"DATA"}`,
		"Vercel file":  `{"type":"file","data":"DATA","mediaType":"text/csv"}`,
		"Bedrock":      `{"image":{"format":"png","source":{"bytes":"DATA"}}}`,
		"MCP":          `{"type":"resource","resource":{"uri":"file:///a","blob":"DATA"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			content := `[` + strings.Replace(block, "DATA", mediaData, 1) + `,{"type":"text","text":"Name this plant."}]`
			for key, value := range map[string]string{
				"gen_ai.input.messages":   `[{"role":"user","content":` + content + `}]`,
				"gen_ai.prompt.0.content": content,
				"input.value":             content,
			} {
				got := assembleWithMedia(t, Attrs{{key, String(value)}})
				if got.Input != "Name this plant." || got.Spans[1].Attrs.Text(key) != value {
					t.Errorf("%s: input %q, attribute %q", key, got.Input, got.Spans[1].Attrs.Text(key))
				}
			}
			nested, _ := json.Marshal([]string{content})
			if text := withoutMedia(string(nested)); !json.Valid([]byte(text)) || strings.Contains(text, mediaData[:6]) {
				t.Errorf("JSON in a string became %s", text)
			}
		})
	}
}

func TestMediaInIndexedAttributesIsNeverText(t *testing.T) {
	const message = "llm.input_messages.0.message."
	got := assembleWithMedia(t, Attrs{
		{message + "contents.0.message_content.image.image.url", String("data:image/png;base64," + mediaData)},
		{message + "content.1.source.data", String(mediaData)},
		{message + "contents.2.message_content.text", String("Name this plant.")},
	})
	if got.Input != "Name this plant." {
		t.Errorf("input %q", got.Input)
	}
}

func TestOnlyMediaIsLeftOutOfText(t *testing.T) {
	for text, want := range map[string]string{
		"See ![a](data:image/gif;base64," + mediaData + ") here": "See ![a](data:image/gif;base64,…) here",
		"Blob(data=b'" + mediaData + "', mime_type='audio/pcm')": "Blob(data=b'…', mime_type='audio/pcm')",
		`{"b64_json":"` + mediaData:                              `{"b64_json":"…`,
		"iVBORw0KGg" + mediaData:                                 "…",
	} {
		if got := withoutMedia(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, text := range []string{
		strings.Repeat("x", 5000), "decode " + mediaData, `{"role":"user","content":"` + mediaData + `"}`,
		`{"image":"9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"}`, `{"image":"assets/pictures/holidays/summer/beach.png"}`,
	} {
		if got := withoutMedia(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestADirectoryListingIsNotMedia(t *testing.T) {
	const listing = `[{"type":"file","name":"notes.txt"},{"type":"video","title":"Intro","url":"https://example.com/v"}]`
	if got := contentText(listing); got != listing {
		t.Errorf("got %q", got)
	}
}
