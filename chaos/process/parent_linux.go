package process

import "syscall"

// dieWithParent has the kernel kill a child when this process ends, even if this process is killed.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
