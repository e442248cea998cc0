// Package bootstrap sets up an empty data directory: the admin token, and the first
// organization, project and key. It imports persistence and protocol.
package bootstrap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/callboard/callboard/persistence/directory"
	"github.com/callboard/callboard/protocol/ident"
)

// The files of the data directory that hold secrets.
const (
	AdminTokenFile = "admin-token"
	FirstKeyFile   = "first-key"
)

const defaultName = "default"

// AdminToken returns the given token, or else the one in the data directory, which
// it generates if there is none. A given token is not written down.
func AdminToken(dataDir, given string) (string, error) {
	given = strings.TrimSpace(given)
	if given != "" {
		return given, nil
	}
	token, err := ReadFile(dataDir, AdminTokenFile)
	if token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token = "cba_" + strings.ToLower(rand.Text()+rand.Text())
	return token, WriteFile(dataDir, AdminTokenFile, token)
}

// FirstProject describes the project that the server creates on its first start.
type FirstProject struct {
	// Project is the project's id, or zero if it has been deleted.
	Project ident.ID
	// Created means that this was the first start. Only then is Key set.
	Created bool
	Key     string
	KeyPath string
}

// EnsureFirstProject creates the first organization, project and key, unless the store has
// ever held them. If an earlier start crashed before it committed them, they are created
// again.
func EnsureFirstProject(ctx context.Context, dataDir string, dir *directory.Directory) (FirstProject, error) {
	result := FirstProject{KeyPath: filepath.Join(dataDir, FirstKeyFile)}
	if _, made := dir.First(); !made {
		err := dir.CreateFirst(ctx, defaultName, func(secret string) error {
			result.Created, result.Key = true, secret
			return WriteFile(dataDir, FirstKeyFile, secret)
		})
		if err != nil {
			return FirstProject{}, fmt.Errorf("create the first project: %w", err)
		}
	}
	id, _ := dir.First()
	if _, exists := dir.Project(id); exists {
		result.Project = id
	}
	return result, nil
}
