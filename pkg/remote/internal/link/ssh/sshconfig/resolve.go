// Package sshconfig works out what OpenSSH's client would do for a host, from its command line and
// its configuration files. Asking "ssh -G" would cost a process per host, and need ssh installed;
// kevinburke/ssh_config fails on most Match lines, misreads "Match host", and expands no tokens.
//
// The first value given for an option wins. An option that we cannot honour is named:
// as an error if it bears on security or routing, otherwise in Host.Warnings.
package sshconfig

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// Request is a destination with its command line. The fields rank in the order in which Ansible
// hands them to ssh, highest first, and all rank above the files.
type Request struct {
	Host string

	Args           string
	NoHostKeyCheck bool
	AcceptNew      bool
	ProxyCommand   string
	Port           int
	IdentityFile   string
	NoPassword     bool // so that keys are tried, whatever the files prefer
	User           string
	Timeout        float64 // seconds
	CommonArgs     string
	ExtraArgs      string

	// A jump host inherits the configuration file, and is reached through the hops before it.
	file, jumps string
	depth       int // how many hops lie between it and the destination
}

// Resolver reads each file once, and again when it changes. It is safe for concurrent use.
type Resolver struct {
	local *Local

	mu     sync.Mutex
	loaded map[string]*reader // by the value of -F
}

// NewResolver returns a resolver for one user.
func NewResolver(local *Local) *Resolver {
	return &Resolver{local: local, loaded: map[string]*reader{}}
}

const maxJumps = 16

// Resolve returns the settings for a destination and its jump hosts. It runs "Match exec" commands.
func (r *Resolver) Resolve(ctx context.Context, request Request) (*Host, error) {
	if request.depth > maxJumps {
		return nil, fmt.Errorf("ProxyJump leads in a circle, or through more than %d hosts, at %s", maxJumps, request.Host)
	}
	args, alias, err := request.arguments()
	if err != nil {
		return nil, err
	}
	files, err := r.load(args.file)
	if err != nil {
		return nil, err
	}
	s := &settings{local: r.local, alias: alias, byKey: map[string][]*directive{}}
	if err := s.collect(ctx, args.options, files); err != nil {
		return nil, err
	}
	host, err := s.host()
	if err != nil {
		return nil, err
	}
	if d := s.jump(); d != nil {
		hop, err := s.lastHop(d)
		if err != nil {
			return nil, err
		}
		hop.file, hop.depth = args.file, request.depth+1
		if host.Jump, err = r.Resolve(ctx, hop); err != nil {
			return nil, err
		}
	}
	return host, nil
}

// arguments returns the request as one command line, and the name that Host lines are to match.
func (q Request) arguments() (*arguments, string, error) {
	args := &arguments{file: q.file}
	add := func(given bool, name, value string) {
		if given {
			args.options = append(args.options, option(name, value))
		}
	}
	if err := args.parse(q.Args); err != nil {
		return nil, "", err
	}
	add(q.NoHostKeyCheck, "StrictHostKeyChecking", "no")
	add(q.AcceptNew, "StrictHostKeyChecking", "accept-new")
	add(q.ProxyCommand != "", "ProxyCommand", q.ProxyCommand)
	add(q.Port != 0, "Port", strconv.Itoa(q.Port))
	add(q.IdentityFile != "", "IdentityFile", q.IdentityFile)
	add(q.NoPassword, "PreferredAuthentications", PublicKey+","+KeyboardInteractive) // the latter for a second factor
	add(q.User != "", "User", q.User)
	add(q.Timeout > 0, "ConnectTimeout", strconv.FormatFloat(q.Timeout, 'f', -1, 64))
	add(q.jumps != "", "ProxyJump", q.jumps)
	for _, line := range []string{q.CommonArgs, q.ExtraArgs} {
		if err := args.parse(line); err != nil {
			return nil, "", err
		}
	}
	at := strings.LastIndexByte(q.Host, '@')
	add(at > 0, "User", q.Host[:max(at, 0)])
	return args, strings.Trim(q.Host[at+1:], "[]"), nil
}

func (r *Resolver) load(named string) ([][]directive, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if done := r.loaded[named]; done != nil && done.stamps.AreCurrent() {
		return done.files, nil
	}
	fresh := newReader(r.local)
	if err := fresh.read(named); err != nil {
		return nil, err
	}
	r.loaded[named] = fresh
	return fresh.files, nil
}

// lastHop returns the request for the last host of a ProxyJump list: [ssh://][user@]host[:port].
func (s *settings) lastHop(d *directive) (Request, error) {
	hops, err := s.local.expand(d.words[0], s.tokens(), false)
	if err != nil {
		return Request{}, d.errorf("%w", err)
	}
	comma := strings.LastIndexByte(hops, ',')
	hop := Request{
		Host:    strings.TrimPrefix(hops[comma+1:], "ssh://"),
		Timeout: s.duration("connecttimeout", 0).Seconds(),
		jumps:   hops[:max(comma, 0)],
	}
	if colon := strings.LastIndexByte(hop.Host, ':'); colon > strings.LastIndexAny(hop.Host, "]@") {
		if hop.Port, err = strconv.Atoi(hop.Host[colon+1:]); err != nil {
			return Request{}, d.errorf("a hop is not of the form [user@]host[:port]")
		}
		hop.Host = hop.Host[:colon]
	}
	return hop, nil
}
