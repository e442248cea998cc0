package bootstrap

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// IgnoreFile is the name of the file that keeps a data directory out of git.
const IgnoreFile = ".gitignore"

// MakeDataDir creates the data directory if it is missing, with a .gitignore that ignores
// everything: it is often inside a repository, and will hold secrets.
func MakeDataDir(dataDir string) error {
	if _, err := os.Stat(dataDir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return WriteFile(dataDir, IgnoreFile, "*")
}

// ReadFile returns the line that a file of the data directory holds.
func ReadFile(dataDir, name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dataDir, name))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), err
}

// WriteFile replaces a file of the data directory with one line, durably and whole
// or not at all. Only its owner can read it.
func WriteFile(dataDir, name, line string) error {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	return WriteAtomically(filepath.Join(dataDir, name), func(to io.Writer) error {
		_, err := io.WriteString(to, line+"\n")
		return err
	})
}

// WriteAtomically replaces the file at path with what write produces, durably and whole or not
// at all. The folder must exist. Only the file's owner can read it.
func WriteAtomically(path string, write func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // After the rename there is nothing to remove.
	if err := errors.Join(write(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
