package otlpfile

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"regexp"
	"strings"
)

var (
	requestStart = regexp.MustCompile(`^\{\s*"resource_?(?i:spans|logs|metrics)"`)
	// consoleStart matches the start of a span or log record from Python's console exporter.
	consoleStart = regexp.MustCompile(`^\{\s*"(name": ".*",\s*"context": |body": (".*"|null),\s*"severity_number"|body": [\[{]\r?\n {8})`)
	// unterminatedOutput matches what a program printed without a line break before such a span.
	unterminatedOutput = regexp.MustCompile(`^(.+)\{\s*"name": ".*",\s*"context": \{\s*"trace_id": "0x`)
	// plainText matches a line that does not start as a line of JSON does, such as "Done" or "[INFO]".
	plainText     = regexp.MustCompile(`^\[?[^{}\[\]"\s]`)
	byteOrderMark = []byte("\ufeff")
)

// lineReader feeds a JSON decoder at most one line a read, so the decoder is always on the
// last line given. It cuts the text into sections, each ending with io.EOF before a
// line that starts a new top-level object, so a line that is cut short cannot swallow the next.
type lineReader struct {
	in     *bufio.Reader
	number int
	// bytesLeft is how much more may be read for the current value.
	bytesLeft int
	midLine   bool
	// first is the section's first character. Within an array, requests are not cut apart.
	first byte
	// firstLine is the number of the line that has it.
	firstLine int
	// tail is the last two characters read, apart from the white space that ends a line.
	tail [2]byte
	// skipping is set while the rest of a broken section is discarded.
	skipping bool
	// consoleRecord is set while the section's first value is read, if the console exporter printed it.
	consoleRecord bool
	// err is how the text ended.
	err error
}

func (l *lineReader) Read(p []byte) (int, error) {
	if l.bytesLeft < 0 {
		return 0, errTooLarge
	}
	if l.err == nil {
		_, l.err = l.in.Peek(1)
	}
	if l.err != nil {
		return 0, l.err
	}
	if !l.midLine {
		starts, console := l.atObject()
		if starts && l.first != 0 {
			return 0, io.EOF
		}
		if l.first == 0 {
			l.consoleRecord = console
		}
		l.number++
	}
	text, _ := l.in.Peek(min(len(p), l.in.Buffered()))
	end := bytes.IndexByte(text, '\n')
	l.midLine = end < 0
	if !l.midLine {
		text = text[:end+1]
	}
	if content := bytes.TrimSpace(text); len(content) > 0 {
		l.first, l.firstLine = cmp.Or(l.first, content[0]), cmp.Or(l.firstLine, l.number)
		for _, char := range content[max(len(content)-2, 0):] {
			l.tail = [2]byte{l.tail[1], char}
		}
	}
	l.bytesLeft -= len(text)
	return l.in.Read(p[:len(text)])
}

// atObject reports whether the next line starts a top-level object, and whether that is
// a record of the console exporter. It steps over what comes before the object on its
// line: the byte-order mark of a joined file, or a program's output.
func (l *lineReader) atObject() (starts, console bool) {
	const longestStart, longestOutput = 512, 16 << 10
	head, _ := l.in.Peek(longestStart) // An error recurs once the rest is read.
	prefix := 0
	if bytes.HasPrefix(head, byteOrderMark) {
		prefix = len(byteOrderMark)
	} else if plainText.Match(head) {
		head, _ = l.in.Peek(longestOutput)
		if match := unterminatedOutput.FindSubmatch(head); match != nil {
			prefix = len(match[1])
		}
	}
	head = head[prefix:]
	if !bytes.HasPrefix(head, []byte("{")) {
		return false, false
	}
	console = consoleStart.Match(head)
	starts = l.skipping || !l.expectsObject() || console && l.consoleRecord || l.first == '{' && requestStart.Match(head)
	_, _ = l.in.Discard(prefix)
	return starts, console
}

// expectsObject reports whether the text so far may continue with a nested object. After
// an object's first line that must be an item of a list, or else the line was cut short.
func (l *lineReader) expectsObject() bool {
	if l.first == '{' && l.firstLine == l.number {
		return l.tail[1] == '[' || string(l.tail[:]) == "},"
	}
	return strings.ContainsRune("[,:", rune(l.tail[1]))
}

// startSection prepares for the first line of a section.
func (l *lineReader) startSection() {
	l.first, l.firstLine, l.skipping, l.bytesLeft = 0, 0, false, maxValue
}

// skipSection discards the rest of the section.
func (l *lineReader) skipSection() {
	l.first, l.skipping = '{', true
	scrap := make([]byte, 4<<10)
	for err := error(nil); err == nil; _, err = l.Read(scrap) {
		l.bytesLeft = maxValue
	}
}
