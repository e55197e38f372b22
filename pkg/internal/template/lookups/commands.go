package lookups

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

func pipe(c *jinja.Call, command string, _ *options) ([]any, error) {
	output, err := runShell(c, command)
	return []any{strings.TrimRightFunc(output, jinja.IsSpace)}, err
}

func lines(c *jinja.Call, command string, _ *options) ([]any, error) {
	output, err := runShell(c, command)
	return splitLines(output), err
}

// splitLines knows only the line ends of ASCII.
func splitLines(text string) []any {
	var results []any
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		results = append(results, strings.TrimSuffix(line, "\n"))
	}
	return results
}

// runShell runs a command in the playbook's folder. It gets no stdin, where records may be arriving.
func runShell(c *jinja.Call, command string) (string, error) {
	if err := c.Effect("run a command"); err != nil {
		return "", err
	}
	p, err := placesFor(c)
	if err != nil {
		return "", err
	}
	shell := exec.Command("/bin/sh", "-c", command)
	shell.Dir, shell.Stderr = p.base, os.Stderr
	stdout, err := shell.StdoutPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return "", err
	}
	output, err := readLimited(c, stdout)
	if err != nil {
		// Closing the pipe also stops the shell's children, at their next write.
		_ = stdout.Close()
		_ = shell.Process.Kill()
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
