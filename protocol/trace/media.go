package trace

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// minMediaBytes is the length of the shortest base64 text that is taken for media.
	minMediaBytes = 32
	// mediaContextBytes is how far from base64 text its media type is looked for.
	mediaContextBytes = 160
	// omittedMedia stands in for media data. It has no letters, so no search finds it.
	omittedMedia = "…"
)

var (
	// mediaSignatures are the first bytes, in base64, of PNG, JPEG, GIF, RIFF (WAV and
	// WebP), PDF, MP3, Ogg, FLAC, WebM and MP4 files.
	mediaSignatures = strings.Fields(`iVBORw0KGg /9j/ \/9j\/ R0lGOD UklGR JVBERi0 SUQzB SUQzA T2dnUw ZkxhQw GkXfo AAAAGGZ0eX AAAAHGZ0eX AAAAIGZ0eX`)
	// mediaKeyEndings end the names of members whose base64 value is always media.
	mediaKeyEndings = strings.Fields("base64 b64 b64_json bytes blob image images audio video file_data image_data audio_data base64_data base64data")
	// ambiguousKeys name members whose base64 value is media if a mediaHint is near.
	ambiguousKeys = []string{"data", "content", "result", "value"}
	mediaHints    = strings.Fields("mime media base64 blob binary inline image audio video pdf wav mp3")
)

// base64Bytes marks both base64 alphabets, and the backslash of JSON's escapes.
var base64Bytes = func() (set [256]bool) {
	for _, c := range []byte(`ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=-_\`) {
		set[c] = true
	}
	return set
}()

// withoutMedia returns the text with the base64 data of images, audio, video and
// files replaced by an ellipsis. It does not parse the text, so it also works on
// JSON that was truncated or nested in a string, and on Python's repr. Valid JSON
// stays valid. Text without media is returned as it is, and most of it is not read.
func withoutMedia(text string) string {
	var kept strings.Builder
	copied := 0
	for start := 0; start+minMediaBytes <= len(text); {
		// Test the window from its end: one other byte rules out every run that includes it.
		last := start + minMediaBytes - 1
		for last >= start && base64Bytes[text[last]] {
			last--
		}
		if last >= start {
			start = last + 1
			continue
		}
		end := start + minMediaBytes
		for end < len(text) && base64Bytes[text[end]] {
			end++
		}
		if size := mediaLength(text[:start], text[start:end], text[end:]); size > 0 {
			kept.WriteString(text[copied:start])
			kept.WriteString(omittedMedia)
			copied = start + size
		}
		start = end + 1
	}
	if copied == 0 {
		return text
	}
	kept.WriteString(text[copied:])
	return kept.String()
}

// mediaLength returns how much of a run of base64 characters is media data, which
// is zero unless its signature or the text around it says so.
func mediaLength(before, run, after string) int {
	if strings.HasSuffix(before, ";base64,") {
		run, _, _ = strings.Cut(run, `\n`) // Prose may follow a data URL.
	} else if !hasMediaSignature(run) && !isMediaMember(before, run, after) {
		return 0
	}
	return len(strings.TrimRight(run, `\`)) // The backslashes belong to the closing quote.
}

func hasMediaSignature(run string) bool {
	return slices.ContainsFunc(mediaSignatures, func(signature string) bool { return strings.HasPrefix(run, signature) })
}

// isMediaMember reports whether the run is the whole value of a member that holds media.
func isMediaMember(before, run, after string) bool {
	if before == "" || !strings.Contains(`"'`, before[len(before)-1:]) {
		return false
	}
	if len(run) < 8*minMediaBytes {
		// A short run may be the first word of a sentence, a hash or a UUID.
		if after != "" && after[0] != before[len(before)-1] || strings.Trim(run, `0123456789abcdef-\`) == "" {
			return false
		}
	}
	before = strings.ToLower(before[max(len(before)-mediaContextBytes, 0):])
	key := strings.TrimRight(before, `"'\:=[ `)
	if strings.HasSuffix(before, "b'") {
		key = strings.TrimRight(strings.TrimSuffix(before, "b'"), `"'\:=[ `)
	}
	endsKey := func(ending string) bool { return strings.HasSuffix(key, ending) }
	if slices.ContainsFunc(mediaKeyEndings, endsKey) {
		return true
	}
	if !slices.ContainsFunc(ambiguousKeys, endsKey) {
		return false
	}
	around := before + strings.ToLower(after[:min(len(after), mediaContextBytes)])
	return slices.ContainsFunc(mediaHints, func(hint string) bool { return strings.Contains(around, hint) })
}

// isMediaType reports whether a content block of that type is an image, audio, video or a file.
func isMediaType(name string) bool {
	switch name {
	case "blob", "uri", "file", "media", "binary", "document", "image", "audio", "video",
		"image_url", "audio_url", "video_url", "image_file", "input_image", "input_audio", "input_file", "output_audio",
		"image-url", "audio-url", "video-url", "document-url", "image-data", "file-data",
		"inline_data", "inlineData", "file_data", "fileData":
		return true
	}
	return false
}

// isPayloadKey reports whether a member tells a media block from other JSON of the
// same type, such as an entry of a directory listing.
func isPayloadKey(key string) bool {
	switch key {
	case "source", "data", "base64", "file_id", "modality", "mime_type", "mimeType", "media_type", "mediaType":
		return true
	}
	return key != "uri" && isMediaType(key)
}

// isMediaKey reports whether the rest of an indexed attribute's key names a part of
// a media block, as message.content.0.source.data does.
func isMediaKey(rest string) bool {
	for name := range strings.SplitSeq(rest, ".") {
		if isMediaType(name) || name == "source" || name == "data" {
			return true
		}
	}
	return false
}

// hasMediaBlock reports whether an array of content blocks includes media.
func hasMediaBlock(content gjson.Result) (found bool) {
	if content.IsArray() {
		eachObject(content, func(block chatObject) { found = found || block.isMedia() })
	}
	return found
}

// contentText returns the text of a message whose content is one attribute. If that
// is an array of blocks that includes media, only the text blocks are kept.
func contentText(content string) string {
	content = withoutMedia(content)
	if strings.HasPrefix(content, "[") {
		if blocks := (chatObject{content: gjson.Parse(content)}); hasMediaBlock(blocks.content) {
			return blocks.message(RoleUser).Text
		}
	}
	return content
}

// omitMedia removes media data from the texts that a span's input and output are made of.
func (s *rawTexts) omitMedia() {
	for _, text := range [...]*string{&s.input, &s.output, &s.system, &s.calls, &s.events} {
		*text = withoutMedia(*text)
	}
}
