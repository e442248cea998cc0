package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Beside its logs, a node's folder records its name and whether it is leaving.
const (
	nameFile    = "node"
	leavingFile = "leaving"
)

// checkDataDir records the node's name in its directory, and reads whether it is leaving. It
// refuses a new name for an old directory, which the peers would take for a new node that
// somehow has votes.
func (n *Node) checkDataDir() error {
	if err := os.MkdirAll(n.config.Dir, 0o700); err != nil {
		return err
	}
	_, err := os.Stat(filepath.Join(n.config.Dir, leavingFile))
	n.leaving.Store(err == nil)

	path := filepath.Join(n.config.Dir, nameFile)
	name, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && len(name) == 0:
		return os.WriteFile(path, []byte(n.config.Name), 0o600)
	case err == nil && string(name) != n.config.Name:
		return fmt.Errorf("this data directory belongs to the node %q, not %q", name, n.config.Name)
	}
	return err
}

// leave has the coordinator move this node's replicas away and then remove it.
func (n *Node) leave() error {
	n.leaving.Store(true)
	n.reportSoon()
	return os.WriteFile(filepath.Join(n.config.Dir, leavingFile), nil, 0o600)
}
