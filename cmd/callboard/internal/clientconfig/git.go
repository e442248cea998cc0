package clientconfig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var patternSyntax = regexp.MustCompile(`[\\*?\[ ]`)

// keepOutOfGit makes sure that git ignores the file. If it had to add the file to the clone's
// info/exclude, which is never committed, it returns that list's path.
func keepOutOfGit(ctx context.Context, file string) (excludedIn string, err error) {
	root, found := workTree(file)
	if !found {
		return "", nil
	}
	name := filepath.ToSlash(strings.TrimPrefix(file[len(root):], string(filepath.Separator)))
	git := func(args ...string) (string, error) {
		output, err := exec.CommandContext(ctx, "git", append([]string{"-C", root}, args...)...).Output()
		return strings.TrimSpace(string(output)), err
	}
	isIgnored := func() bool {
		_, err := git("check-ignore", "--quiet", "--", "./"+name)
		return err == nil
	}
	tracked, err := git("--literal-pathspecs", "ls-files", "--", name)
	switch {
	case err != nil:
		return "", fmt.Errorf("it is in the repository %s, and git cannot tell whether the key would be committed (%w): make `git status` work there, or choose another file", root, err)
	case tracked != "":
		return "", fmt.Errorf("git tracks it in %s, so the key would be committed: choose another file (see --local and --file), or untrack it with `git rm --cached`", root)
	case isIgnored():
		return "", nil
	}
	if excludedIn, err = git("rev-parse", "--git-path", "info/exclude"); err != nil {
		return "", err
	}
	if !filepath.IsAbs(excludedIn) {
		excludedIn = filepath.Join(root, excludedIn)
	}
	if err := appendLine(excludedIn, "/"+patternSyntax.ReplaceAllString(name, `\$0`)); err != nil {
		return "", err
	}
	if !isIgnored() {
		return "", fmt.Errorf("a .gitignore in %s brings it back with a ! rule, so the key could be committed: remove the rule, or choose another file", root)
	}
	return excludedIn, nil
}

// workTree returns the root of the git work tree that holds path. It does not ask git, whose
// absence or failure must not pass for "no repository".
func workTree(path string) (root string, found bool) {
	for root = filepath.Dir(path); root != path; path, root = root, filepath.Dir(root) {
		if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
			return root, true
		}
	}
	return "", false
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "\n# It holds a Callboard key.\n%s\n", line)
	return errors.Join(err, file.Close())
}
