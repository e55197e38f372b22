// Package ssh opens links over SSH.
//
// A Dialer behaves as OpenSSH's client does when Ansible calls it: it reads the same command-line
// options, configuration files, keys, agents and known_hosts files, but parses them once for all hosts.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/local"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/knownhosts"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
)

// Options describe the caller on whose behalf links are made.
type Options struct {
	// Env gives HOME and SSH_AUTH_SOCK, and is the environment of local commands. Nil is this process's.
	Env []string
	// Dir is the base of relative paths, and where local commands start. Empty is this process's.
	Dir string
	// SystemDir holds ssh_config and ssh_known_hosts. Empty is /etc/ssh.
	SystemDir string
	// Prompt is nil if there is no terminal.
	Prompt Prompt
	Log    *slog.Logger
}

// Prompt asks the user one question. It is never called concurrently.
type Prompt func(question string, secret bool) (string, error)

// Dialer makes links for one run. It is safe for concurrent use.
type Dialer struct {
	options  Options
	local    *sshconfig.Local
	resolver *sshconfig.Resolver

	hosts      once.Map[sshconfig.Request, *sshconfig.Host]
	identities once.Map[identityKey, string]
	knownHosts once.Map[string, *knownhosts.File]
	revoked    once.Map[fileVersion, revocations]
	answers    once.Map[string, string] // by question
	keys       keyStore
	passwords  lockout.Guard
	jumps      jumpPool

	terminal  sync.Mutex // held for each prompt
	trusting  sync.Mutex // held from finding that a host key is new until it is on file
	warnings  once.Warnings
	addedKeys atomic.Bool // to known_hosts
}

// NewDialer returns a dialer. It reads no configuration until it is used.
func NewDialer(options Options) *Dialer {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Dir == "" {
		options.Dir, _ = os.Getwd() // if that fails, paths stay relative, which means the same
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	local := &sshconfig.Local{Env: options.Env, Dir: options.Dir, SystemDir: cmp.Or(options.SystemDir, "/etc/ssh")}
	account, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err != nil { // not in /etc/passwd, as with LDAP
		account = &user.User{Username: cmp.Or(local.Getenv("USER"), local.Getenv("LOGNAME"))}
	}
	local.User, local.Home = account.Username, cmp.Or(local.Getenv("HOME"), account.HomeDir, "/")
	local.Hostname, _ = os.Hostname() // only the %l token would miss it
	return &Dialer{options: options, local: local, resolver: sshconfig.NewResolver(local)}
}

// Close lets go of agents and jump hosts. Links live on until they are closed themselves.
func (d *Dialer) Close() error {
	d.jumps.close()
	return d.keys.close()
}

// Dial connects and logs in; ctx bounds only that. An error means that the host is unreachable,
// unless it is ErrExhausted, or errors.ErrUnsupported for a type of connection that we lack.
func (d *Dialer) Dial(ctx context.Context, c record.Connection) (link.Link, error) {
	if access.IsLocal(c) {
		return local.New(d.options.Env, d.options.Dir), nil
	}
	host, err := d.resolve(ctx, c)
	if err != nil {
		return nil, link.Classify(err)
	}
	l, err := d.connectWithRetries(ctx, host, credentialsOf(c), c.Retries)
	if err != nil {
		return nil, link.Classify(err)
	}
	if d.addedKeys.Load() {
		d.identities.Forget(identityKey{host, credentialsOf(c)})
	}
	return l, nil
}

type unsupportedType string

func (t unsupportedType) Error() string {
	return fmt.Sprintf("the connection type %q is not supported", string(t))
}

func (unsupportedType) Unwrap() error { return errors.ErrUnsupported }

func (d *Dialer) resolve(ctx context.Context, c record.Connection) (*sshconfig.Host, error) {
	if !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, access.Type(c)) {
		return nil, diag.WithHint(unsupportedType(c.Type), "set ansible_connection to ssh or local")
	}
	request := sshconfig.Request{
		Host: c.Host, Port: c.Port, User: c.User, IdentityFile: c.PrivateKeyFile, Timeout: c.Timeout,
		Args: c.SSHArgs, CommonArgs: c.SSHCommonArgs, ExtraArgs: c.SSHExtraArgs,
		NoHostKeyCheck: c.HostKeyChecking != nil && !*c.HostKeyChecking,
	}
	return d.hosts.Get(request, func() (*sshconfig.Host, error) {
		host, err := d.resolver.Resolve(ctx, request)
		for hop := host; hop != nil; hop = hop.Jump {
			for _, warning := range hop.Warnings {
				d.warn(warning)
			}
		}
		return host, cmp.Or(ctx.Err(), err)
	})
}

// warn logs a message once, however many hosts it concerns.
func (d *Dialer) warn(message string) {
	d.warnings.Warn(d.options.Log, message)
}
