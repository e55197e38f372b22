package lookups

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

func pipe(c *jinja.Call, command string, _ *options) ([]any, error) {
	output, err := runShell(c, command)
	return []any{strings.TrimRightFunc(output, pytext.IsSpace)}, err
}

func lines(c *jinja.Call, command string, _ *options) ([]any, error) {
	output, err := runShell(c, command)
	return texts(pytext.SplitByteLines(output)), err
}

// runShell runs a command in the playbook's directory. It gets no stdin, where records may be arriving.
func runShell(c *jinja.Call, command string) (string, error) {
	if err := c.Effect("run a command"); err != nil {
		return "", err
	}
	p, err := placesOf(c.Vars())
	if err != nil {
		return "", err
	}
	shell := exec.Command("/bin/sh", "-c", command)
	shell.Dir, shell.Stderr = p.base, os.Stderr
	// In a group of its own, the command can be ended with its children. But it could then not ask
	// for a password on the terminal, and a signal that ends us outright would miss it.
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: c.Context().Done() != nil && !system.HasTerminal()}
	stdout, err := shell.StdoutPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return "", err
	}
	kill := func() {
		if shell.SysProcAttr.Setpgid {
			_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL)
		}
		_ = shell.Process.Kill()
		_ = stdout.Close() // any child that is left stops at its next write
	}
	defer context.AfterFunc(c.Context(), kill)()
	output, err := readLimited(c, stdout)
	if err != nil {
		kill()
	}
	if waitErr := shell.Wait(); err == nil && waitErr != nil {
		err = fmt.Errorf("the command %q failed: %w", command, waitErr)
	}
	return output, err
}

func readLimited(c *jinja.Call, stream io.Reader) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(stream, jinja.MaxText+1)); err != nil {
		return "", err
	}
	if err := spendText(c, text.String()); err != nil {
		return "", err
	}
	return text.String(), nil
}
