package process

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func mountTmpfs(dir string, size int64) error {
	err := unix.Mount("callboard-chaos", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("size=%d,mode=0700", size))
	return os.NewSyscallError("mount", err)
}

// unmount detaches a file system, even if some of its files are still open.
func unmount(dir string) error {
	return os.NewSyscallError("umount", unix.Unmount(dir, unix.MNT_DETACH))
}

// FreeBytes returns the space left on the file system that holds Data. It may be called
// concurrently with the other methods.
func (s *Server) FreeBytes() (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(s.Data(), &stat); err != nil {
		return 0, os.NewSyscallError("statfs", err)
	}
	return int64(stat.Bavail * uint64(stat.Bsize)), nil
}

// allocateAll extends an empty file until its file system has no block left.
func allocateAll(file *os.File) error {
	const largest, smallest = 64 << 20, 4 << 10
	for size, step := int64(0), int64(largest); step >= smallest; {
		switch err := unix.Fallocate(int(file.Fd()), 0, size, step); {
		case err == nil:
			size += step
		case errors.Is(err, unix.ENOSPC):
			step /= 2
		case !errors.Is(err, unix.EINTR):
			return os.NewSyscallError("fallocate", err)
		}
	}
	return nil
}

// FailWrites makes the running process's writes to files fail with EFBIG, or lets them
// succeed again, by changing its RLIMIT_FSIZE. A restart undoes it. Without Spec.PipeLog,
// what the server prints meanwhile is lost.
func (s *Server) FailWrites(fail bool) error {
	if _, exited := s.ExitCode(); exited {
		return nil
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil { // The server inherited this one.
		return os.NewSyscallError("getrlimit", err)
	}
	if fail {
		limit.Cur = 0
	}
	if err := unix.Prlimit(s.command.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil); !errors.Is(err, unix.ESRCH) {
		return os.NewSyscallError("prlimit", err)
	}
	return nil
}
