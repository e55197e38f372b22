package become

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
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

// earlyFailure marks the error of a program that gave up before it asked for anything.
type earlyFailure struct{ error }

func (e earlyFailure) Unwrap() error { return e.error }

// dialogue is one attempt to get past a become method.
type dialogue struct {
	method               access.Method
	prompts              []string                 // besides those that we know
	pluginPrompt         func(output string) bool // if set, it alone knows the prompt
	demands              []string                 // the words with which the program misses a password
	user, password, host string
	guard                *lockout.Guard
	withheld             error // why the password must not be offered
	token                string

	stdout, stderr *stream
	awaitsVerdict  bool // on the password that was sent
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

// run listens until the script runs, and leaves in the process's outputs what the script wrote.
func (d *dialogue) run(ctx context.Context, process *link.Process) error {
	defer d.settle(lockout.Undecided)
	d.stdout, d.stderr = listenTo(process.Stdout), listenTo(process.Stderr)
	for d.stdout.pending != nil || d.stderr.pending != nil {
		var silence <-chan time.Time
		if d.method.OwnPrompt && (endsInColon(d.stdout.question()) || endsInColon(d.stderr.question())) {
			silence = time.After(promptPause)
		}
		var from *stream
		var text string
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s did not finish: %w%s", d.method.Name, context.Cause(ctx), d.quoted())
		case <-silence:
		case text = <-d.stdout.pending:
			from = d.stdout
		case text = <-d.stderr.pending:
			from = d.stderr
		}
		if from != nil && d.hear(from, text, process) {
			d.settle(lockout.Accepted)
			return nil
		}
		if len(d.heard()) > reply.MaxNoise {
			return reply.ErrNoise
		}
		if from == nil || text != "" && d.isPrompted(from) {
			if err := d.answer(ctx, process.Stdin); err != nil {
				return err
			}
		}
	}
	return d.explainExit(process)
}

// hear takes in what a stream gave. If the script has announced itself, it hands the streams back to the process.
func (d *dialogue) hear(from *stream, text string, process *link.Process) (isReady bool) {
	from.hear(text, d.token+beginSuffix)
	var rest string
	if from == d.stdout {
		_, rest, isReady = strings.Cut(from.heard, d.token+readySuffix+"\n")
	}
	if isReady {
		// The script's first words on stderr may have overtaken its announcement.
		process.Stderr = io.MultiReader(strings.NewReader(d.stderr.heard), d.stderr)
		process.Stdout = io.MultiReader(strings.NewReader(rest), process.Stdout)
	} else if text != "" {
		from.readOn()
	}
	return isReady
}

func (d *dialogue) heard() string {
	return d.stdout.heard + d.stderr.heard
}

func (d *dialogue) isPrompted(by *stream) bool {
	if d.pluginPrompt != nil {
		return by.begun && d.pluginPrompt(by.heard)
	}
	line := strings.ToLower(by.question())
	return mentions(line, d.prompts) || endsInColon(line) && (strings.HasSuffix(line, "password:") || strings.Contains(line, "password for "))
}

// mentions reports whether text in lower case holds one of the phrases.
func mentions(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, strings.ToLower(phrase)) })
}

func endsInColon(text string) bool {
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
	d.stdout.heard, d.stderr.heard, d.awaitsVerdict = "", "", true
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
	said := strings.ToLower(d.heard())
	switch {
	case err != nil:
		return err
	case d.awaitsVerdict && d.method.IsRefusal(said):
		return d.refusal()
	case !d.canAnswer() && mentions(said, d.demands):
		return d.missingPassword()
	}
	err = fmt.Errorf("%s to %s failed with status %d%s", d.method.Name, d.user, status, d.quoted())
	if d.awaitsVerdict {
		return err
	}
	return earlyFailure{err}
}

func (d *dialogue) refusal() error {
	d.settle(lockout.Refused)
	return diag.WithHint(phrase.Errorf(phrase.WrongPassword, d.method.Name), passwordHint)
}

func (d *dialogue) missingPassword() error {
	if d.withheld != nil {
		return d.withheld
	}
	return diag.WithHint(phrase.Errorf(phrase.NoPassword, d.method.Name), "give it with -K or ansible_become_password")
}

// quoted returns what the program said, for the end of a message. A terminal may have echoed the password.
func (d *dialogue) quoted() string {
	if d.password == "" {
		return reply.Aside(d.heard())
	}
	return reply.Aside(strings.ReplaceAll(d.heard(), d.password, "********"))
}
