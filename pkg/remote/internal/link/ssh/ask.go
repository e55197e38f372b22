package ssh

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

var errNoTerminal = errors.New("there is no terminal to ask")

func (a *attempt) canAsk() bool {
	return !a.host.BatchMode && (a.dialer.options.Prompt != nil || a.dialer.askpass() != "")
}

// ask puts a question to the user. The host's timeout is paused meanwhile.
func (a *attempt) ask(ctx context.Context, question string, secret bool) (string, error) {
	if !a.canAsk() {
		return "", errNoTerminal
	}
	defer a.clock.pause()()
	d := a.dialer
	d.terminal.Lock()
	defer d.terminal.Unlock()
	program, require := d.askpass(), d.local.Getenv("SSH_ASKPASS_REQUIRE")
	if d.options.Prompt != nil && (program == "" || require != "force" && require != "prefer") {
		answer, err := d.options.Prompt(question, secret)
		// The error may have come through the daemon, and so be only text.
		if program == "" || err == nil || !strings.Contains(err.Error(), errNoTerminal.Error()) {
			return answer, err
		}
	}
	output, err := d.local.Program(ctx, program, question).Output()
	if err != nil {
		return "", fmt.Errorf("SSH_ASKPASS gave no answer: %w", err)
	}
	answer, _, _ := strings.Cut(string(output), "\n")
	return strings.TrimSuffix(answer, "\r"), nil
}

// askpass returns the program that ssh would be allowed to ask, or "".
func (d *Dialer) askpass() string {
	require, hasDisplay := d.local.Getenv("SSH_ASKPASS_REQUIRE"), d.local.Getenv("DISPLAY")+d.local.Getenv("WAYLAND_DISPLAY") != ""
	if require == "never" || require != "force" && !hasDisplay {
		return ""
	}
	return d.local.Getenv("SSH_ASKPASS")
}

// passphraseQuestion is in ssh's words, by which askpass programs tell which key is meant.
func passphraseQuestion(key string) string {
	return "Enter passphrase for key '" + key + "': "
}
