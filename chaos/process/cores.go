package process

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// Cores is a set of processors, by the kernel's numbers. Confining a process
// to them needs Linux and its taskset program.
type Cores []uint64

// AllowedCores lists the processors that this process may run on.
func AllowedCores() (Cores, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, fmt.Errorf("list the cores, which needs Linux: %w", err)
	}
	status, err := self.NewStatus()
	return status.CpusAllowedList, err
}

// PinSelf sets the CPU affinity of this whole process to the cores, and GOMAXPROCS to their number.
func (c Cores) PinSelf() error {
	move := exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", c.String(), strconv.Itoa(os.Getpid()))
	if output, err := move.CombinedOutput(); err != nil {
		return fmt.Errorf("move to cores %s: %w: %s", c, err, output)
	}
	runtime.GOMAXPROCS(len(c))
	return nil
}

func (c Cores) String() string {
	numbers := make([]string, len(c))
	for i, core := range c {
		numbers[i] = strconv.FormatUint(core, 10)
	}
	return strings.Join(numbers, ",")
}

// command runs a binary on the cores. taskset replaces itself with the binary,
// so the process id is the server's.
func (c Cores) command(binary string, args []string) *exec.Cmd {
	if c == nil {
		return exec.Command(binary, args...)
	}
	command := exec.Command("taskset", append([]string{"--cpu-list", c.String(), binary}, args...)...)
	command.Env = []string{"GOMAXPROCS=" + strconv.Itoa(len(c))}
	return command
}
