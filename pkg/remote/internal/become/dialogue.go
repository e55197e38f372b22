package become

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// These follow a dialogue's token in the three things that it listens for.
const (
	beginSuffix  = "-begin"
	promptSuffix = "-password:"
	readySuffix  = "-ready"
)

// promptPause is how long a line must hang on a colon to count as a prompt in a language that we don't know.
const promptPause = time.Second

var errNeedsTTY = errors.New("it needs a terminal")

// dialogue is one attempt to get past a become method.
type dialogue struct {
	method               access.Method
	user, password, host string
	guard                *lockout.Guard
	withheld             error // why the password must not be offered
	token                string

	begun         bool
	heard         string // since the command began, or the password was sent
	awaitsVerdict bool   // on the password that was sent
}

// try names no user to the guard, as sudo wants the login user's password whoever the target is.
func (d *dialogue) try() lockout.Try {
	return lockout.Try{Password: d.password, Host: d.user + "@" + d.host}
}

const passwordHint = "check -K or ansible_become_password"

func notOffered(reason error) error {
	if reason == nil {
		return nil
	}
	return diag.WithHint(fmt.Errorf("the become password %w", reason), passwordHint)
}

func (d *dialogue) canAnswer() bool {
	return d.password != "" && d.withheld == nil
}

// run listens to stream until the script runs, and leaves there what the script wrote.
func (d *dialogue) run(ctx context.Context, process *link.Process, stream *io.Reader) error {
	defer d.settle(lockout.Undecided)
	var pending <-chan string
	for {
		if pending == nil {
			pending = readOnce(*stream)
		}
		var silence <-chan time.Time
		if d.method.OwnPrompt && d.begun && endsInColon(d.heard) {
			silence = time.After(promptPause)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s did not finish: %w%s", d.method.Name, context.Cause(ctx), d.quoted())
		case <-silence:
		case text := <-pending:
			pending = nil
			if text == "" {
				return d.explainExit(process)
			}
			if rest, ready := d.hear(text); ready {
				d.settle(lockout.Accepted)
				*stream = io.MultiReader(strings.NewReader(rest), *stream)
				return nil
			}
			if len(d.heard) > reply.MaxNoise {
				return reply.ErrNoise
			}
			if !d.isPrompted() {
				continue
			}
		}
		if err := d.answer(ctx, process.Stdin); err != nil {
			return err
		}
	}
}

// readOnce delivers what one read gives, or "" at the end.
func readOnce(stream io.Reader) <-chan string {
	text := make(chan string, 1)
	go func() {
		buffer := make([]byte, 4096)
		n, _ := io.ReadAtLeast(stream, buffer, 1)
		text <- string(buffer[:n])
	}()
	return text
}

func (d *dialogue) hear(text string) (rest string, ready bool) {
	d.heard += text
	if _, after, found := strings.Cut(d.heard, d.token+beginSuffix); found {
		d.begun, d.heard = true, after
	}
	_, rest, ready = strings.Cut(d.heard, d.token+readySuffix+"\n")
	return rest, ready
}

func (d *dialogue) isPrompted() bool {
	if !d.begun || !endsInColon(d.heard) {
		return false
	}
	line := strings.ToLower(strings.TrimSpace(d.heard[strings.LastIndexByte(d.heard, '\n')+1:]))
	return strings.HasSuffix(line, "password:") || strings.Contains(line, "password for ")
}

func endsInColon(text string) bool {
	text = strings.TrimRight(text, " ")
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

func (d *dialogue) answer(ctx context.Context, stdin io.Writer) error {
	switch {
	case d.awaitsVerdict:
		return d.refusal()
	case !d.canAnswer():
		return d.missingPassword()
	}
	if err := d.guard.Admit(ctx, d.try()); err != nil {
		return notOffered(err)
	}
	d.heard, d.awaitsVerdict = "", true
	_, _ = io.WriteString(stdin, d.password+"\n") // a failure shows as the end of the output
	return nil
}

func (d *dialogue) settle(verdict lockout.Verdict) {
	if d.awaitsVerdict {
		d.guard.Settle(d.try(), verdict)
		d.awaitsVerdict = false
	}
}

func (d *dialogue) explainExit(process *link.Process) error {
	status, err := process.Wait()
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(d.heard), p) })
	}
	switch {
	case err != nil:
		return err
	case d.awaitsVerdict && d.method.IsRefusal(strings.ToLower(d.heard)):
		return d.refusal()
	case !d.canAnswer() && says("password is required", "authentication is required"):
		return d.missingPassword()
	case !d.awaitsVerdict && says("tty", "terminal"):
		return fmt.Errorf("%s failed: %w%s", d.method.Name, errNeedsTTY, d.quoted())
	}
	return fmt.Errorf("%s to %s failed with status %d%s", d.method.Name, d.user, status, d.quoted())
}

func (d *dialogue) refusal() error {
	d.settle(lockout.Refused)
	return diag.WithHint(fmt.Errorf("incorrect %s password", d.method.Name), passwordHint)
}

func (d *dialogue) missingPassword() error {
	if d.withheld != nil {
		return d.withheld
	}
	return diag.WithHint(fmt.Errorf("missing %s password", d.method.Name), "give it with -K or ansible_become_password")
}

// quoted returns what the program said, for the end of a message. A terminal may have echoed the password.
func (d *dialogue) quoted() string {
	if d.password == "" {
		return reply.Aside(d.heard)
	}
	return reply.Aside(strings.ReplaceAll(d.heard, d.password, "********"))
}
