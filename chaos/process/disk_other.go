//go:build !linux

package process

import (
	"errors"
	"os"
)

func mountTmpfs(string, int64) error { return errors.ErrUnsupported }

func unmount(string) error { return errors.ErrUnsupported }

func allocateAll(*os.File) error { return errors.ErrUnsupported }

// FreeBytes needs Linux.
func (s *Server) FreeBytes() (int64, error) { return 0, errors.ErrUnsupported }

// FailWrites needs Linux.
func (s *Server) FailWrites(bool) error { return errors.ErrUnsupported }
