package trace

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxStackBytes is how much of a stack trace is read, from the end at which its deepest frames are.
const maxStackBytes = 32 << 10

// stackFormat is how one language prints the frames of a stack trace.
type stackFormat struct {
	// frame has the groups file, line and function.
	frame *regexp.Regexp
	// deepestLast means that the frame that raised the error is printed last.
	deepestLast bool
}

var stackFormats = []stackFormat{
	// Python.
	{regexp.MustCompile(`File "(?P<file>[^"\n]+)", line (?P<line>\d+)(?:, in (?P<function>\S+))?`), true},
	// Java and other JVM languages.
	{regexp.MustCompile(`(?m)^\s*at (?:\S*/)?(?P<function>[\w.$<>]+)\((?P<file>\w+\.(?:java|kt|scala|groovy)):(?P<line>\d+)\)`), false},
	// Node.
	{regexp.MustCompile(`(?m)^\s*at (?:async )?(?:(?P<function>[^(\n]+) \()?(?:file://|webpack-internal:///(?:\(\w+\)/)?)?(?P<file>[^\n]+?):(?P<line>\d+):\d+\)?`), false},
	// Go.
	{regexp.MustCompile(`(?m)^(?:created by )?(?P<function>\S+?)(?:\([^()\n]*\))?(?: in goroutine \d+)?\n\t(?P<file>[^\n]+\.go):(?P<line>\d+)`), false},
}

var (
	// dependencyPath matches the files of packages and of the runtimes of Python, Node and Go.
	dependencyPath = regexp.MustCompile(`(?i)(^|[/\\])(site-packages|dist-packages|node_modules|vendor|\.yarn)[/\\]|[/\\]lib(64)?[/\\]python[\d.]*[/\\]|python\d+\\lib\\|` +
		`^<|^(node|bun|ext):|^internal/.*\.js$|/pkg/mod/|@v\d[^/]*/|/(go|go-?1[\d.]*|golang|libexec)/src/[a-z]+/|` +
		`^(runtime|reflect|testing|sync|net|database|encoding|os|io|context)/.*\.go$`)
	// dependencyClass matches the packages of the JVM and of common libraries, since a Java frame has no path.
	dependencyClass = regexp.MustCompile(`^(javax?|jakarta|jdk|sun|com\.sun|kotlinx?|scala|groovy|reactor|okhttp3|okio|retrofit2|feign|dev\.langchain4j|software\.amazon|` +
		`org\.(springframework|apache|eclipse|hibernate|junit|postgresql|jboss|glassfish)|io\.(opentelemetry|netty|grpc|micrometer|quarkus|vertx|reactivex|modelcontextprotocol)|` +
		`com\.(fasterxml|google|openai|anthropic|azure|amazonaws|zaxxer|mysql))\.`)
)

// Location returns where the span's code is: the place that its attributes give, or else the
// deepest frame of its exception's stack trace that is not in a dependency.
func (s *Span) Location() Code {
	if s.Code.File != "" && !dependencyPath.MatchString(s.Code.File) {
		return s.Code
	}
	for _, frame := range parseStack(s.exception().stack) {
		if !dependencyPath.MatchString(frame.File) && !dependencyClass.MatchString(frame.Function) {
			return frame
		}
	}
	return s.Code
}

// parseStack returns the frames of a stack trace, the deepest first.
func parseStack(stack string) (frames []Code) {
	for _, format := range stackFormats {
		text := stack[:min(len(stack), maxStackBytes)]
		if format.deepestLast {
			text = stack[len(stack)-len(text):]
		}
		for _, match := range format.frame.FindAllStringSubmatch(text, -1) {
			group := func(name string) string { return strings.Clone(match[format.frame.SubexpIndex(name)]) }
			line, _ := strconv.ParseInt(group("line"), 10, 32) // The pattern allows only digits, and too many give the greatest line.
			frames = append(frames, Code{group("file"), group("function"), int(line)})
		}
		if format.deepestLast {
			slices.Reverse(frames)
		}
		if frames != nil {
			break
		}
	}
	return frames
}
