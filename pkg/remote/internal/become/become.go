// Package become starts a script on a host as another user, through a become method such as sudo.
//
// A password is written only after its prompt was seen, and the script's input only after the
// script has announced itself, so neither can be mistaken for the other.
package become

import (
	"context"
	"crypto/rand"
	"errors"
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
	needsTTY atomic.Bool
}

// Request is a script to start, and whom to run it as.
type Request struct {
	// Script is one line for sh. It writes ${name} for $name, which "sudo -i" would let a login shell expand.
	Script string
	Dir    string
	As     record.Become // as access.Resolve gives it
	Guard  *lockout.Guard
}

// Start starts the script. If that takes a terminal, the process's stderr arrives on its stdout.
func (g *Gateway) Start(ctx context.Context, request Request) (*link.Process, error) {
	if !access.IsEnabled(request.As) {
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
	method, err := access.MethodOf(request.As)
	if err != nil {
		return nil, err
	}
	talk := &dialogue{
		method:   method,
		user:     request.As.User,
		password: request.As.Password,
		host:     g.Host,
		guard:    request.Guard,
		token:    "fleetpipe-" + rand.Text()[:12],
	}
	talk.withheld = notOffered(talk.guard.Check(talk.try()))
	line := shquote.Script(talk.command(request, tty))
	process, err := g.Link.Start(ctx, link.Command{Line: line, TTY: tty, Dir: request.Dir})
	if err != nil {
		return nil, err
	}
	stream := &process.Stderr
	if tty {
		stream = &process.Stdout
	}
	if err := talk.run(ctx, process, stream); err != nil {
		process.Kill() // rather than an end of input, which would count as a failed attempt
		process.Close()
		return nil, err
	}
	return process, nil
}

// command wraps the script, and the marks that the dialogue listens for, in the method's command.
func (d *dialogue) command(request Request, tty bool) string {
	inner := "echo " + d.token + readySuffix + " >&2; " + request.Script
	if tty {
		inner = "stty raw -echo -iexten; " + inner
	}
	prompt := ""
	if d.canAnswer() {
		prompt = d.token + promptSuffix
	}
	return "echo " + d.token + beginSuffix + " >&2; exec " + d.method.Command(request.As, inner, prompt)
}
