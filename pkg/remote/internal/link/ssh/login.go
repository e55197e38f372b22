package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const passwordQuestionEnd = "'s password: "

// credentials are the secrets that come with a job. A jump host gets none of them.
type credentials struct {
	password, privateKey, passphrase string
	prompt                           string // part of a question that the password answers
	// interactive allows asking for a password, as ssh does for a jump host but not under Ansible.
	interactive bool
}

func credentialsOf(c record.Connection) credentials {
	options := c.Options.Dict()
	given := credentials{password: c.Password, privateKey: c.PrivateKey, passphrase: c.Passphrase, prompt: value.Field[string](options, "sshpass_prompt")}
	switch {
	case value.Field[string](options, "password_mechanism") == "disable":
		given.password, given.interactive = "", c.Password != "" // which leaves ssh to ask for it
	case given.prompt != "" && strings.Contains(passphraseQuestion(c.PrivateKeyFile), given.prompt) && !strings.Contains(passwordQuestionEnd, given.prompt):
		given.password, given.passphrase = "", cmp.Or(c.Passphrase, c.Password)
	}
	return given
}

// login picks one way after another of proving who we are, and remembers why each failed.
type login struct {
	*attempt
	verifier *verifier

	keys     *offerList
	keysUsed int
	used     []string // the methods other than keys, each good for one try
	wanted   []string // by the server
	partials int
	notes    []string
	fatal    error

	passwordSent bool
	openTry      *lockout.Try // until the guard is told what came of it
	isRebooting  bool         // the server has said that it is starting or stopping
}

// next is called after each step that did not complete the login. It returns nil to give up.
func (l *login) next(ctx context.Context, state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	l.wanted = state.AllowedMethods
	if len(state.PartialSuccessMethods) > l.partials {
		l.partials++
		l.finish(lockout.Accepted)
	}
	method, err := l.pick(ctx)
	if method != nil {
		l.finish(lockout.Refused)
	}
	l.fatal = err
	return method, err
}

func (l *login) pick(ctx context.Context) (ssh.AuthMethod, error) {
	for _, name := range l.host.Login.Methods {
		if !slices.Contains(l.wanted, name) || slices.Contains(l.used, name) {
			continue
		}
		if name == sshconfig.PublicKey {
			if method, err := l.nextKey(ctx); method != nil || err != nil {
				return method, err
			}
		} else if l.mayType(name) {
			l.used = append(l.used, name)
			return l.typed(ctx, name), nil
		}
	}
	return nil, nil
}

func (l *login) nextKey(ctx context.Context) (_ ssh.AuthMethod, err error) {
	if l.keys == nil {
		if l.keys, err = gatherOffers(ctx, l); err != nil {
			return nil, err
		}
	}
	key, err := l.keys.pop()
	if key == nil {
		return nil, err
	}
	l.keysUsed++
	return ssh.PublicKeys(key), nil
}

// mayType reports whether we have anything to give to a method that takes typed secrets.
func (l *login) mayType(method string) bool {
	hasPassword := !l.passwordSent && (l.password != "" || l.interactive && l.canAsk())
	secondFactor := method == sshconfig.KeyboardInteractive && l.partials > 0
	if l.verifier.keyChanged && (hasPassword || secondFactor) {
		l.note(errors.New("no password is sent to a host whose key has changed"))
		return false
	}
	return hasPassword || secondFactor
}

func (l *login) typed(ctx context.Context, method string) ssh.AuthMethod {
	if method == sshconfig.Password {
		return ssh.PasswordCallback(func() (string, error) {
			password, err := l.releasePassword(ctx)
			l.note(err)
			return password, err
		})
	}
	return ssh.KeyboardInteractive(func(_, instruction string, questions []string, echoes []bool) ([]string, error) {
		l.noteNologin(instruction)
		answers := make([]string, len(questions))
		for i, question := range questions {
			var err error
			if answers[i], err = l.answer(ctx, instruction, question, !echoes[i]); err != nil {
				l.note(err)
				return nil, err
			}
		}
		return answers, nil
	})
}

// answer gives the password to the question that asks for it, and leaves others to the user.
func (l *login) answer(ctx context.Context, instruction, question string, secret bool) (string, error) {
	lower := strings.ToLower(question)
	wantsPassword := strings.Contains(lower, "password") && !strings.Contains(lower, "one-time") ||
		l.prompt != "" && strings.Contains(question, l.prompt)
	mayBePassword := secret && !l.passwordSent && (l.password != "" || l.interactive)
	switch {
	case secret && wantsPassword && l.passwordSent:
		return "", fmt.Errorf("after the password the server asked %q", question)
	case mayBePassword && wantsPassword:
		return l.releasePassword(ctx)
	}
	text := strings.TrimLeft(printable(instruction+" "+question), " ")
	answer, err := l.ask(ctx, fmt.Sprintf("(%s@%s) %s", l.host.Login.User, l.host.HostName, text), secret)
	switch {
	case err == nil:
		return answer, nil
	case mayBePassword: // perhaps asked for in another language
		return l.releasePassword(ctx)
	}
	return "", fmt.Errorf("the server asked %q: %w", question, err)
}

// releasePassword returns the password if the guard lets this host have it.
func (l *login) releasePassword(ctx context.Context) (password string, err error) {
	defer l.clock.pause()()
	password = l.password
	if password == "" {
		question := fmt.Sprintf("Password for %s@%s: ", l.host.Login.User, l.host.Address())
		if password, err = l.dialer.answers.Get(question, func() (string, error) { return l.ask(ctx, question, true) }); err != nil {
			return "", err
		}
	}
	server, err := digest(l.host.Route)
	if err != nil {
		return "", err
	}
	try := lockout.Try{User: l.host.Login.User, Password: password, Host: server}
	if err := l.dialer.passwords.Admit(ctx, try); err != nil {
		return "", fmt.Errorf("the password %w", err)
	}
	l.passwordSent, l.openTry = true, &try
	return password, nil
}

// noteNologin looks in a server's message for the words with which pam_nologin turns everyone away
// around a reboot. They say nothing against the password.
func (l *login) noteNologin(message string) {
	lower := strings.ToLower(message)
	if strings.Contains(lower, "system is booting up") || strings.Contains(lower, "system is going down") {
		l.isRebooting = true
		l.note(errors.New("the host is starting or stopping, and lets nobody in yet"))
	}
}

// finish settles the try of a password, if one is open.
func (l *login) finish(verdict lockout.Verdict) {
	switch {
	case l.openTry == nil:
		return
	case l.isRebooting && verdict != lockout.Accepted:
		verdict = lockout.Undecided
	case verdict == lockout.Refused:
		l.note(errors.New("the password was refused"))
	}
	l.dialer.passwords.Settle(*l.openTry, verdict)
	l.openTry = nil
}

func (l *login) note(err error) {
	if err != nil && !slices.Contains(l.notes, err.Error()) {
		l.notes = append(l.notes, err.Error())
	}
}

// explain turns the error of a failed handshake into one for the user.
func (l *login) explain(conn net.Conn, err error) error {
	mismatch, isMismatch := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	cause := printable(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), "ssh: "))
	refusal, isRefusal := errors.AsType[keyRefusal](err)
	switch {
	case isRefusal:
		return refusal.error
	case isMismatch:
		return diag.WithHint(
			fmt.Errorf("no %s algorithm in common; the server offers %s", mismatch.What, printable(strings.Join(mismatch.RequestedAlgorithms, ","))),
			"allow an old algorithm as for ssh, such as with -o HostKeyAlgorithms=+ssh-rsa")
	case isHangUp(err) && !l.passwordSent:
		if proxy, ok := conn.(*proxyCommand); ok {
			return proxy.explainHangUp()
		}
		return errDropped
	case isHangUp(err) && !l.isRebooting:
		return errors.New("the connection closed after the password was sent")
	case l.fatal != nil:
		return l.fatal
	case l.wanted == nil:
		return fmt.Errorf("the handshake failed: %s", cause)
	case strings.HasPrefix(cause, "disconnect"), strings.Contains(cause, "signature algorithm"):
		l.note(errors.New(cause))
	}
	return l.denial()
}

func (l *login) denial() error {
	notes := l.notes
	if slices.Contains(l.wanted, sshconfig.PublicKey) {
		notes = append([]string{fmt.Sprintf("keys offered: %d", l.keysUsed)}, notes...)
	}
	hint := "check ansible_user, and name a key with --private-key or add one to the agent"
	takesPassword := slices.Contains(l.wanted, sshconfig.Password) || slices.Contains(l.wanted, sshconfig.KeyboardInteractive)
	if takesPassword && l.password != "" {
		hint = "check ansible_user and the password"
	} else if takesPassword && !l.passwordSent {
		notes, hint = append(notes, "no password was given"), "pass -k, or set ansible_password"
	}
	headline := fmt.Sprintf("permission denied (%s)", printable(strings.Join(l.wanted, ",")))
	return diag.WithHint(errors.New(strings.Join(append([]string{headline}, notes...), "; ")), hint)
}

// printable keeps a server's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return ' '
	}, text)
}
