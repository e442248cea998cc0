package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// repositoryRoot is relative to this package's folder, where its tests run.
const repositoryRoot = "../.."

// codeBlock matches a fenced code block, and captures its language and its content.
var codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// readFile returns a file's text, and ends the test if it cannot be read.
func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// shellCommands returns the commands in a page's shell blocks, in order. A
// command continues on the next line after a backslash or inside single quotes.
func shellCommands(page string) (commands []string) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if language := block[1]; language != "sh" && language != "bash" && language != "console" {
			continue
		}
		command := ""
		for line := range strings.Lines(block[2]) {
			line, _, _ = strings.Cut(line, " # ")
			command = strings.TrimSpace(command + "\n" + line)
			if command != "" && !strings.HasSuffix(command, `\`) && strings.Count(command, "'")%2 == 0 {
				commands = append(commands, command)
				command = ""
			}
		}
		if command != "" { // An unclosed quote, which the shell will report.
			commands = append(commands, command)
		}
	}
	return commands
}
