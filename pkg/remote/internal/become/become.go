// Package become starts a script on a host as another user, through a become method such as sudo.
//
// A password is written only after its prompt was seen, and the script's input only after the
// script has announced itself, so neither can be mistaken for the other.
package become

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
)

// Gateway starts scripts on one host. It is safe for concurrent use.
type Gateway struct {
	Host     string
	Link     link.Link
	NoTTY    bool // the link has no terminals
	needsTTY atomic.Bool
}

// Request is a script to start, and whom to run it as.
type Request struct {
	// Script is one line for sh. It writes ${name} for $name, which "sudo -i" would let a login shell expand.
	Script string
	Shell  string // as in record.Connection
	Dir    string
	As     record.Become        // as access.Resolve gives it
	Plugin *access.BecomePlugin // if As names one
	Guard  *lockout.Guard
}

// Start starts the script. If that takes a terminal, the process's stderr arrives on its stdout.
func (g *Gateway) Start(ctx context.Context, request Request) (*link.Process, error) {
	if !access.IsEnabled(request.As) {
		return g.Link.Start(ctx, link.Command{Line: request.line(request.Script), Dir: request.Dir})
	}
	tty := g.needsTTY.Load() || request.Plugin != nil && request.Plugin.NeedsTTY && !g.NoTTY
	process, err := g.elevate(ctx, request, tty)
	// A program that wants a terminal says so in the host's language, so any early failure gets a try with one.
	if errors.As(err, &earlyFailure{}) && !tty && !g.NoTTY {
		process, err = g.elevate(ctx, request, true)
		g.needsTTY.Store(err == nil)
	}
	return process, err
}

// line returns what the link is given to run a script.
func (r Request) line(script string) string {
	return "exec " + shquote.Under(r.Shell, "", script)
}

func (g *Gateway) elevate(ctx context.Context, request Request, tty bool) (*link.Process, error) {
	method, err := access.MethodOf(request.As)
	if err != nil {
		return nil, err
	}
	talk := &dialogue{
		method:   method,
		prompts:  access.Prompts(request.As),
		demands:  []string{"password is required", "authentication is required", "authentication required", "authorization required"},
		user:     request.As.User,
		password: request.As.Password,
		host:     g.Host,
		guard:    request.Guard,
		token:    "fleetpipe-" + rand.Text()[:12],
	}
	talk.withheld = notOffered(talk.guard.Check(talk.try()))
	command, err := talk.command(request, tty)
	if err != nil {
		return nil, err
	}
	process, err := g.Link.Start(ctx, link.Command{Line: request.line(command), TTY: tty, Dir: request.Dir})
	if err != nil {
		return nil, err
	}
	if err := talk.run(ctx, process); err != nil {
		process.Kill() // rather than an end of input, which would count as a failed attempt
		process.Close()
		return nil, err
	}
	return process, nil
}

// command wraps the script, and the marks that the dialogue listens for, in the method's command.
func (d *dialogue) command(request Request, tty bool) (string, error) {
	script := "echo " + d.token + readySuffix + "; " + request.Script
	if tty {
		script = "stty raw -echo -iexten; " + script
	}
	begin := fmt.Sprintf("echo %s; echo %[1]s >&2; ", d.token+beginSuffix)
	if request.Plugin != nil {
		line, err := d.follow(request.Plugin, request.Shell, shquote.Script(script))
		return begin + line, err
	}
	prompt := ""
	if d.canAnswer() {
		prompt = d.token + promptSuffix
	}
	return begin + d.method.Command(request.As, shquote.Under(request.Shell, ansibleStart(), script), prompt), nil
}

// follow returns a plugin's line for a command, and makes the dialogue go by that plugin's words.
func (d *dialogue) follow(plugin *access.BecomePlugin, shell, command string) (line string, err error) {
	d.demands = plugin.Demands
	d.method.IsRefusal = func(said string) bool { return len(plugin.Refusals) == 0 || mentions(said, plugin.Refusals) }
	line, d.pluginPrompt, err = plugin.Line(shell, command)
	return line, err
}

// ansibleStart returns the words with which Ansible starts every command that it becomes for. Some sites' sudoers
// rules allow no others.
func ansibleStart() string {
	letters := strings.Map(func(c rune) rune { return 'a' + c%26 }, (rand.Text() + rand.Text())[:32])
	return "echo BECOME-SUCCESS-" + letters + " ; "
}
