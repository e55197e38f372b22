package runcli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
)

// PipedAnswers returns a prompt that takes each answer from a line of stdin, and shows both on stderr.
func (r *Run) PipedAnswers() func(question string, secret bool) (string, error) {
	lines := bufio.NewScanner(r.session.Stdin)
	return func(question string, _ bool) (string, error) {
		defer r.display.Pause()()
		fmt.Fprint(r.session.Stderr, cli.Printable(question))
		answered := make(chan bool, 1)
		go func() { answered <- lines.Scan() }()
		select {
		case <-r.Drain:
			return "", cli.ErrInterrupted
		case hasLine := <-answered:
			fmt.Fprintln(r.session.Stderr, cli.Printable(lines.Text()))
			if !hasLine {
				return "", cmp.Or(lines.Err(), errors.New("stdin has no more answers"))
			}
			return lines.Text(), nil
		}
	}
}
