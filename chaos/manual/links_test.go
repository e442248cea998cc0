package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	inlineCode = regexp.MustCompile("``.*?``|`[^`\n]*`")
	// linkTarget captures the target of an inline link, or of a reference link's definition.
	linkTarget = regexp.MustCompile(`(?m)\]\(([^)\s]+)|^\[[^\]]+\]: +(\S+)`)
	urlScheme  = regexp.MustCompile(`^[a-z]+:`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	// punctuation matches what GitHub drops from a heading to make its anchor.
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns the anchors that GitHub gives to a page's headings.
func anchors(page string) (all []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		repeats := seen[anchor]
		seen[anchor]++
		if repeats > 0 {
			anchor = fmt.Sprintf("%s-%d", anchor, repeats)
		}
		all = append(all, anchor)
	}
	return all
}

// deadLinks returns the links of a Markdown file whose file or heading does
// not exist. Links to other sites are not followed.
func deadLinks(t *testing.T, path string) (dead []string) {
	t.Helper()
	prose := inlineCode.ReplaceAllString(codeBlock.ReplaceAllString(readFile(t, path), ""), "")
	for _, match := range linkTarget.FindAllStringSubmatch(prose, -1) {
		link := match[1] + match[2]
		if urlScheme.MatchString(link) {
			continue
		}
		file, anchor, hasAnchor := strings.Cut(link, "#")
		target := path
		if file != "" {
			target = filepath.Join(filepath.Dir(path), file)
		}
		_, err := os.Stat(target)
		if err != nil || hasAnchor && !slices.Contains(anchors(readFile(t, target)), anchor) {
			dead = append(dead, link)
		}
	}
	return dead
}

func TestNoLinkIsDead(t *testing.T) {
	pages := 0
	err := filepath.WalkDir(repositoryRoot, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "callboard-data", "dist", "node_modules"}, entry.Name()) {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			pages++
			for _, link := range deadLinks(t, path) {
				t.Errorf("%s has a dead link to %s", path, link)
			}
		}
		return nil
	})
	if err != nil || pages == 0 {
		t.Fatalf("read %d pages: %v", pages, err)
	}
}

func TestTheLinkCheckFindsMissingFilesAndHeadings(t *testing.T) {
	const page = "# The `serve` flags, again\n## Twice\n## Twice\n```sh\n# comment [a](in-a-block.md)\n```\n" +
		"[a](#the-serve-flags-again) [b](page.md#twice-1) [c](https://example.com) `[d](in-code.md)`\n" +
		"[e](missing.md) [f](#comment) [g](page.md#twice-2)\n[h]: reference.md\n"
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	want := []string{"missing.md", "#comment", "page.md#twice-2", "reference.md"}
	if got := deadLinks(t, path); !slices.Equal(got, want) {
		t.Errorf("dead links are %q, want %q", got, want)
	}
}

func TestTheREADMELinksToEveryPage(t *testing.T) {
	readme := readFile(t, filepath.Join(repositoryRoot, "README.md"))
	err := fs.WalkDir(os.DirFS(repositoryRoot), "docs", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" && !strings.Contains(readme, "]("+path+")") {
			t.Errorf("the README has no link to %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
