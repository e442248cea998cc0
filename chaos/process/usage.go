package process

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is the processor time and memory that Linux has counted for a process.
type Usage struct {
	// CPU is user and system time together, in steps of 10 ms.
	CPU time.Duration
	// RSS is the resident memory in bytes.
	RSS int
}

// OwnUsage reads what this process has used.
func OwnUsage() (Usage, error) { return usageOf(os.Getpid()) }

func usageOf(pid int) (Usage, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return Usage{}, err
	}
	stat, err := proc.Stat()
	if err != nil {
		return Usage{}, err
	}
	return Usage{CPU: time.Duration(stat.CPUTime() * float64(time.Second)), RSS: stat.ResidentMemory()}, nil
}

// PeakRSS is the most resident memory that the server has had since it last started, in bytes.
func (s *Server) PeakRSS() (uint64, error) {
	proc, err := procfs.NewProc(s.command.Process.Pid)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return status.VmHWM, err
}

// Descriptors names what the server has open: the paths of files, sockets and pipes.
func (s *Server) Descriptors() ([]string, error) {
	proc, err := procfs.NewProc(s.command.Process.Pid)
	if err != nil {
		return nil, err
	}
	return proc.FileDescriptorTargets()
}

// DataBytes adds up the sizes of the files in Data. The server should be stopped.
func (s *Server) DataBytes() (total int64, err error) {
	err = filepath.Walk(s.Data(), func(_ string, file fs.FileInfo, err error) error {
		if err == nil && !file.IsDir() {
			total += file.Size()
		}
		return err
	})
	return total, err
}

// AwaitIdle waits until the server's background work is over: it has used next to
// no processor time for the length of quiet.
func (s *Server) AwaitIdle(ctx context.Context, quiet time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, 3*startStopTimeout)
	defer cancel()
	for before := -quiet; ; {
		usage, err := s.Usage()
		if err != nil || usage.CPU-before <= quiet/25 {
			return err
		}
		before = usage.CPU
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for the server to be idle: %w", ctx.Err())
		case <-time.After(quiet):
		}
	}
}
