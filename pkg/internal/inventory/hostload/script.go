package hostload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// DefaultScriptTimeout is how long one run of an inventory script may take.
const DefaultScriptTimeout = 2 * time.Minute

const (
	// pipeGrace is how long a process that a script left behind may hold the script's pipes.
	pipeGrace     = time.Second
	maxComplaints = 4 << 10
)

// errNoProgram is for a file that is executable by accident, as all are on some shared disks.
var errNoProgram = errors.New("not a program")

func (l *loader) readScript(path string) error {
	in := &input{name: path, path: absolute(path)}
	answer, err := l.ask(in, "--list")
	if err != nil {
		return err
	}
	top, isMapping := answer.(*value.Dict)
	if !isMapping {
		return in.at(0).Errorf("the script must answer --list with a JSON object, not %s", kindOf(answer))
	}
	return l.readListing(in, top, func(name string) (any, error) { return l.ask(in, "--host", name) })
}

// ask returns a script's output for some arguments. Later stages get it from the snapshot.
func (l *loader) ask(in *input, args ...string) (any, error) {
	question := strings.Join(args, " ")
	key := in.path + "\x00" + question
	output, known := l.snapshot[key]
	if !known && l.stage == replaying {
		return nil, errNoProgram
	}
	if !known || l.stage == refreshing {
		var err error
		if output, err = l.run(in, args); err != nil {
			return nil, in.at(0).Errorf("the script, run with %s, %w", question, err)
		}
		l.snapshot[key] = output
	}
	l.addToDigest(key, output)
	text, err := textfile.Decode(output)
	switch {
	case err != nil:
		return nil, in.at(0).Wrap(err)
	case len(bytes.TrimSpace(text)) > 0:
		return yaml11.ParseJSON(text, fmt.Sprintf("output of %s %s", in.name, question), yaml11.Options{})
	case args[0] == "--host":
		return &value.Dict{}, nil
	}
	return nil, in.at(0).Errorf("the script printed nothing for %s", question)
}

// run runs the script. An error's text continues a sentence that names the script.
func (l *loader) run(in *input, args []string) ([]byte, error) {
	timeout := cmp.Or(l.ScriptTimeout, DefaultScriptTimeout)
	deadline, stop := context.WithTimeout(cmp.Or(l.Context, context.Background()), timeout)
	defer stop()
	stdout, stderr := &capped{limit: textfile.MaxSize, full: stop}, &capped{limit: maxComplaints, full: func() {}}
	script := exec.CommandContext(deadline, in.path, args...)
	script.Stdout, script.Stderr, script.WaitDelay = stdout, stderr, pipeGrace
	// In a process group of its own, a script can be ended with its children, but can't ask on the terminal.
	if !system.HasTerminal() {
		script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		script.Cancel = func() error { return syscall.Kill(-script.Process.Pid, syscall.SIGKILL) }
	}
	err := script.Run()
	if complaint := bytes.TrimSpace(stderr.kept); len(complaint) > 0 {
		l.warn(in.at(0), "the script says: %s", complaint)
	}
	switch {
	case len(stdout.kept) > textfile.MaxSize:
		return nil, fmt.Errorf("printed more than the limit of %d MiB", textfile.MaxSize>>20)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.kept, nil
	case errors.Is(deadline.Err(), context.DeadlineExceeded):
		return nil, diag.WithHint(fmt.Errorf("did not finish in %s", timeout), "if it needs longer, raise --script-timeout")
	case (errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.EACCES)) && !hasShebang(in.path):
		return nil, errNoProgram
	case errors.Is(err, syscall.ENOEXEC):
		return nil, diag.WithHint(errors.New("could not start: #! is not its first two bytes"), "save it as UTF-8 with no byte order mark")
	case errors.Is(err, syscall.ENOENT):
		return nil, diag.WithHint(errors.New("could not start: the interpreter on its #! line is missing"),
			"check that line, and that the file does not have Windows line endings")
	}
	return nil, fmt.Errorf("failed: %w", err)
}

func hasShebang(path string) bool {
	text, _ := textfile.ReadText(path)
	return strings.HasPrefix(text, "#!")
}

// capped keeps what is written until that is over a limit, and calls full from then on.
type capped struct {
	kept  []byte
	limit int
	full  func()
}

func (c *capped) Write(data []byte) (int, error) {
	if c.kept = append(c.kept, data[:min(len(data), c.limit+1-len(c.kept))]...); len(c.kept) > c.limit {
		c.full()
	}
	return len(data), nil
}
