package wire

import (
	"bytes"
	"time"
)

// Clip returns the first chars characters of a text. A byte that is not UTF-8
// counts as one, since it is written as one.
func Clip(text string, chars int) string {
	if len(text) <= chars {
		return text
	}
	for at := range text {
		chars--
		if chars < 0 {
			return text[:at]
		}
	}
	return text
}

// Millis gives a duration in milliseconds, to the microsecond.
func Millis(d time.Duration) float64 {
	return float64(d.Round(time.Microsecond)/time.Microsecond) / 1000
}

// QuotedSize returns the bytes that compact JSON takes inside a JSON string, which
// is how a tool's result travels.
func QuotedSize(text []byte) int {
	return len(text) + bytes.Count(text, []byte(`"`)) + bytes.Count(text, []byte(`\`))
}

// OrNull returns a pointer to value, or nil for a zero value, which JSON then writes as
// null or leaves out.
func OrNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// CommonPrefixLen returns the length in bytes of the longest common prefix of a and b.
// It compares in blocks, which the processor does many bytes at a time.
func CommonPrefixLen(a, b string) (shared int) {
	most := min(len(a), len(b))
	for stride := 4096; stride > 0; stride /= 8 {
		for shared+stride <= most && a[shared:shared+stride] == b[shared:shared+stride] {
			shared += stride
		}
	}
	return shared
}
