// Package become starts a script on a host as another user, through sudo or su.
//
// A password is written only after its prompt was seen, and the script's input only after the
// script has announced itself, so neither can be mistaken for the other.
package become

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
)

// Gateway starts scripts on one host. It is safe for concurrent use.
type Gateway struct {
	Host     string
	Link     link.Link
	needsTTY atomic.Bool
}

// Request is a script to start, and whom to run it as.
type Request struct {
	// Script is one line for sh. It writes ${name} for $name, which "sudo -i" would let a login shell expand.
	Script string
	Dir    string
	As     record.Become
	Guard  *lockout.Guard
}

// IsEnabled reports whether the settings ask for another user.
func IsEnabled(as record.Become) bool {
	return as.Enabled != nil && *as.Enabled
}

// Check refuses a method that we lack.
func Check(as record.Become) error {
	if IsEnabled(as) && !slices.Contains([]string{"sudo", "su"}, method(as)) {
		return diag.WithHint(fmt.Errorf("become method %q is not supported", as.Method), "use sudo or su")
	}
	return nil
}

func method(as record.Become) string {
	return strings.TrimPrefix(strings.TrimPrefix(cmp.Or(as.Method, "sudo"), "ansible.builtin."), "ansible.legacy.")
}

// Start starts the script. If that takes a terminal, the process's stderr arrives on its stdout.
func (g *Gateway) Start(ctx context.Context, request Request) (*link.Process, error) {
	if !IsEnabled(request.As) {
		return g.Link.Start(ctx, link.Command{Line: shquote.Script(request.Script), Dir: request.Dir})
	}
	tty := g.needsTTY.Load()
	process, err := g.elevate(ctx, request, tty)
	if errors.Is(err, errNeedsTTY) && !tty {
		g.needsTTY.Store(true)
		return g.elevate(ctx, request, true)
	}
	return process, err
}

func (g *Gateway) elevate(ctx context.Context, request Request, tty bool) (*link.Process, error) {
	talk := &dialogue{
		method:   method(request.As),
		user:     cmp.Or(request.As.User, "root"),
		password: request.As.Password,
		host:     g.Host,
		guard:    request.Guard,
		token:    "fleetpipe-" + rand.Text()[:12],
	}
	talk.withheld = notOffered(talk.guard.Objection(talk.try()))
	line := shquote.Script(talk.command(request, tty))
	process, err := g.Link.Start(ctx, link.Command{Line: line, TTY: tty, Dir: request.Dir})
	if err != nil {
		return nil, err
	}
	stream := &process.Stderr
	if tty {
		stream = &process.Stdout
	}
	if err := talk.hold(ctx, process, stream); err != nil {
		process.Kill() // rather than an end of input, which would count as a failed attempt
		process.Close()
		return nil, err
	}
	return process, nil
}

// command wraps the script. As in Ansible, the program and its flags are text for the shell.
func (d *dialogue) command(request Request, tty bool) string {
	inner := "echo " + d.token + readySuffix + " >&2; " + request.Script
	if tty {
		inner = "stty raw -echo -iexten; " + inner
	}
	words := []string{"echo", d.token + beginSuffix, ">&2;", "exec", cmp.Or(request.As.Exe, d.method)}
	user := shquote.Quote(d.user)
	if d.method == "su" {
		words = append(words, request.As.Flags, user, "-c", shquote.Quote(shquote.Script(inner)))
		return strings.Join(words, " ")
	}
	flags := cmp.Or(request.As.Flags, "-H")
	if d.canAnswer() {
		flags = interactive(flags) + " -S -p " + d.token + promptSuffix
	} else {
		flags += " -n"
	}
	return strings.Join(append(words, flags, "-u", user, "/bin/sh", "-c", shquote.Quote(inner)), " ")
}

// interactive takes -n out of sudo's flags.
func interactive(flags string) string {
	var kept []string
	for flag := range strings.SplitSeq(flags, " ") {
		if strings.HasPrefix(flag, "-") && strings.Trim(flag[1:], "EHPSikns") == "" {
			flag = strings.ReplaceAll(flag, "n", "")
		}
		if flag != "-" && flag != "--non-interactive" {
			kept = append(kept, flag)
		}
	}
	return strings.Join(kept, " ")
}
