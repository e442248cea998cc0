package clientconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/callboard/callboard/protocol/wire"
	"github.com/callboard/callboard/runtime/bootstrap"
)

// Outcome reports what [Client.Add] did.
type Outcome struct {
	// File is the real file, past any links.
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	// ExcludedIn is the list of files for git to ignore, if File had to be added to it.
	ExcludedIn string `json:"excluded_in,omitzero"`
	// MadePrivate says that other users lost their access to the file.
	MadePrivate bool `json:"made_private"`
}

// Add puts the server in the file at path. If that then holds a key, only its owner can read it and
// git ignores it. On an error, the file is as it was.
func (c Client) Add(ctx context.Context, path string, server Server) (done Outcome, err error) {
	if done.File, err = resolvePath(path); err != nil {
		return done, err
	}
	var old []byte
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(done.File); err == nil {
		mode = info.Mode()
		if !mode.IsRegular() {
			return done, errors.New("it is not a regular file: name one with --file")
		}
		if old, err = os.ReadFile(done.File); err != nil {
			return done, err
		}
	}
	text := wire.TrimBOM(old)
	edited, err := c.edit(bytes.Clone(text), c.serversField, func(old table) table { return c.entry(server, old) })
	if err != nil {
		return done, err
	}
	holdsKey := server.Key != ""
	if holdsKey {
		if done.ExcludedIn, err = keepOutOfGit(ctx, done.File); err != nil {
			return done, err
		}
	}
	done.MadePrivate, done.Changed = holdsKey && mode&0o077 != 0, !bytes.Equal(edited, text)
	if !done.Changed && !done.MadePrivate {
		return done, nil
	}
	mark := old[:len(old)-len(text)]
	err = bootstrap.WriteAtomically(done.File, func(to io.Writer) error {
		_, err := fmt.Fprintf(to, "%s%s", mark, edited)
		return err
	})
	if err == nil && !holdsKey {
		err = os.Chmod(done.File, mode)
	}
	return done, err
}

// resolvePath follows links, as into a repository of dotfiles, and makes the folder if it is missing.
func resolvePath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return filepath.EvalSymlinks(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	return filepath.Join(folder, filepath.Base(path)), err
}

// withLineEndsOf gives added text the line ends that the file has.
func withLineEndsOf(file []byte, added string) []byte {
	if bytes.Contains(file, []byte("\r\n")) {
		return bytes.ReplaceAll([]byte(added), []byte("\n"), []byte("\r\n"))
	}
	return []byte(added)
}
