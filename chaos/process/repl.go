package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

// A REPL is a child process that reads commands on its standard input and prints their results, such
// as a database's shell. It is not for concurrent use.
type REPL struct {
	command *exec.Cmd
	input   io.Writer
	output  *bufio.Reader
	stderr  strings.Builder
}

// StartREPL runs a program in a folder, until ctx ends or it is closed.
func StartREPL(ctx context.Context, dir, program string, args ...string) (*REPL, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	c := &REPL{command: exec.CommandContext(ctx, path, args...)}
	c.command.Dir, c.command.Stderr, c.command.SysProcAttr = dir, &c.stderr, dieWithParent()
	if c.input, err = c.command.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := c.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.output = bufio.NewReader(output)
	return c, c.command.Start()
}

// Eval sends some lines and returns the next line of output. An error ends the program.
func (c *REPL) Eval(lines string) (answer string, err error) {
	if _, err = io.WriteString(c.input, lines+"\n"); err == nil {
		answer, err = c.output.ReadString('\n')
	}
	if err != nil {
		_ = c.Close() // Only then is its complaint whole.
		return "", fmt.Errorf("%s did not answer: %w\n%s", filepath.Base(c.command.Path), err, &c.stderr)
	}
	return strings.TrimSpace(answer), nil
}

// Close kills the program and waits until it has gone. It does not fail.
func (c *REPL) Close() error {
	_, _ = c.command.Process.Kill(), c.command.Wait() // Both only tell how it ended.
	return nil
}
