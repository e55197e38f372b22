package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/fleetpipe/fleetpipe/internal/await"
)

// IsTerminal reports whether a person is at the other end of a stream.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Printable escapes what a terminal would obey rather than show. JSON stays valid JSON.
func Printable(text string) string {
	if !strings.ContainsFunc(text, isControl) {
		return strings.ToValidUTF8(text, string(unicode.ReplacementChar))
	}
	var escaped strings.Builder
	for _, r := range text {
		if isControl(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func isControl(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r))
}

// Prompt asks on the controlling terminal, since stdin and stdout belong to the pipeline.
func Prompt(question string, secret bool) (string, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return "", fmt.Errorf("there is no terminal to ask %q on", strings.TrimRight(question, ": "))
	}
	defer tty.Close()
	lockTerminal(tty)
	before, err := term.GetState(int(tty.Fd()))
	if err != nil {
		return "", err
	}
	// A signal must neither leave the terminal without echo nor leave the question waiting.
	interrupt, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	var answer string
	answered := await.Go(func() (err error) {
		answer, err = ask(tty, question, secret)
		return err
	})
	select {
	case err := <-answered:
		return answer, err
	case <-interrupt.Done():
		fmt.Fprintln(tty)
		return "", errors.Join(ErrInterrupted, term.Restore(int(tty.Fd()), before))
	}
}

// ErrInterrupted means that a signal came in place of an answer.
var ErrInterrupted = errors.New("the question was interrupted")

func ask(tty *os.File, question string, secret bool) (string, error) {
	fmt.Fprint(tty, Printable(question))
	if !secret {
		answer, err := bufio.NewReader(tty).ReadString('\n')
		return strings.TrimRight(answer, "\r\n"), err
	}
	defer fmt.Fprintln(tty)
	answer, err := term.ReadPassword(int(tty.Fd()))
	return string(answer), err
}

// lockTerminal keeps two stages of one pipeline from asking at once. Everyone shares /dev/tty,
// so the lock covers only the byte at this process group's number. Closing tty releases it.
func lockTerminal(tty *os.File) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(unix.Getpgrp()), Len: 1}
	_ = unix.FcntlFlock(tty.Fd(), unix.F_SETLKW, &lock) // without locks, prompts merely overlap
}
