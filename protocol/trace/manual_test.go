package trace

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheManualListsExactlyTheKeysThatSetALabel(t *testing.T) {
	page, err := os.ReadFile("../../docs/labels.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Convention | Workflow | User | Session | Version | Tags |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	code := regexp.MustCompile("`([^`]+)`")
	for column, name := range []field{fieldWorkflow, fieldUser, fieldSession, fieldVersion, fieldTags} {
		var documented, read []string
		for row := range strings.Lines(table) {
			for _, match := range code.FindAllStringSubmatch(strings.Split(row, "|")[column+2], -1) {
				documented = append(documented, match[1])
			}
		}
		for _, c := range conventions {
			if c.field == name {
				read = append(read, strings.Fields(c.keys)...)
			}
		}
		if !slices.Equal(documented, read) {
			t.Errorf("the manual lists\n%v\nbut the code reads, in this order,\n%v", documented, read)
		}
	}
}
