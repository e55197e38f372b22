package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// IsTerminal reports whether a person is at the other end of file.
func IsTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd()))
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
	awaitTurn(tty)
	fmt.Fprint(tty, Printable(question))
	if !secret {
		answer, err := bufio.NewReader(tty).ReadString('\n')
		return strings.TrimRight(answer, "\r\n"), err
	}
	defer fmt.Fprintln(tty)
	answer, err := term.ReadPassword(int(tty.Fd()))
	return string(answer), err
}

// awaitTurn keeps two stages of one pipeline from asking at once. Everyone shares /dev/tty,
// so the lock covers only the byte at this process group's number. Closing tty releases it.
func awaitTurn(tty *os.File) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(unix.Getpgrp()), Len: 1}
	_ = unix.FcntlFlock(tty.Fd(), unix.F_SETLKW, &lock) // without locks, prompts merely overlap
}
