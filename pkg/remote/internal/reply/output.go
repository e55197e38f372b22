// Package reply holds what a host printed, within bounds, and turns it into the result that
// Ansible would register. All of its input is untrusted.
package reply

import (
	"fmt"
	"strings"
	"syscall"
	"time"
)

const (
	// MaxOutput bounds a job's stdout and stderr together.
	MaxOutput = 32 << 20
	// MaxNoise bounds what a login's start-up files may print.
	MaxNoise = 1 << 20
	// KillGrace is how long a host gets to confirm that a job was ended.
	KillGrace = 5 * time.Second

	maxAside = 1000
)

// Errors for output past the bounds.
var (
	ErrTooMuch = fmt.Errorf("the job printed more than the limit of %d MiB, and was ended", MaxOutput>>20)
	ErrNoise   = fmt.Errorf("the login printed more than the limit of %d MiB before running anything", MaxNoise>>20)
)

// Unconfirmed returns the error of a job that was told to end, for some cause, and may still be running.
func Unconfirmed(cause error) error {
	return fmt.Errorf("%w; the host has not confirmed its end", cause)
}

// Output is what a process left behind.
type Output struct {
	Stdout, Stderr []byte
	Status         int
	Signal         syscall.Signal // that ended a module, if that is known
	MayBeCut       bool           // reading was given up before the output had ended
}

// Append adds data to stream, which is o.Stdout or o.Stderr.
func (o *Output) Append(stream *[]byte, data []byte) error {
	if len(o.Stdout)+len(o.Stderr)+len(data) > MaxOutput {
		return ErrTooMuch
	}
	*stream = append(*stream, data...)
	return nil
}

// Tail keeps the end of what is written to it: a little more than [Aside] shows.
type Tail []byte

func (t *Tail) Write(p []byte) (int, error) {
	const size = 1024
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-size):]
	return len(p), nil
}

// Aside returns the end of a host's text as a suffix for a one-line message, or "" if it is blank.
func Aside(text string) string {
	if len(text) > maxAside {
		text = "..." + text[len(text)-maxAside:]
	}
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return ": " + text
}
