package process

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// CanMount reports whether this process may mount a tmpfs, which Spec.TmpfsBytes needs.
func CanMount() bool {
	server, err := New(Spec{TmpfsBytes: 1 << 20})
	return err == nil && server.Close() == nil
}

func (s *Server) mountData() error {
	if err := os.Mkdir(s.Data(), 0o700); err != nil {
		return err
	}
	err := mountTmpfs(s.Data(), s.spec.TmpfsBytes)
	s.mounted = err == nil
	return err
}

// FillDisk takes all the free space of the server's tmpfs, until the result is closed.
// Space that the server frees meanwhile stays free.
func (s *Server) FillDisk() (io.Closer, error) {
	if !s.mounted {
		return nil, errors.New("only a server's own tmpfs may be filled")
	}
	file, err := os.CreateTemp(s.Data(), "filler-")
	if err != nil {
		return nil, err
	}
	// Without a name, the file is hidden from the server and cannot outlive this process.
	if err := errors.Join(os.Remove(file.Name()), allocateAll(file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Wipe kills the server and removes its Data, as if it had lost its disk. A tmpfs stays mounted, and empty.
func (s *Server) Wipe() error {
	s.Kill()
	if !s.mounted {
		return os.RemoveAll(s.Data())
	}
	entries, err := os.ReadDir(s.Data())
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.Data(), entry.Name())))
	}
	return err
}
