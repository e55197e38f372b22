// Package ssh opens links over SSH.
//
// A Dialer behaves as OpenSSH's client does when Ansible calls it: it reads the same command-line
// options, configuration files, keys, agents and known_hosts files, but parses them once for all hosts.
package ssh

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net"
	"os"
	"os/user"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/knownhosts"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/lockout"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/shared"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Options describe the caller on whose behalf links are made.
type Options struct {
	Env []string // gives HOME, SSH_AUTH_SOCK and the like
	Dir string   // the base of relative paths
	// SystemDir holds ssh_config and ssh_known_hosts. Empty is /etc/ssh.
	SystemDir string
	// Prompt is nil if there is no terminal.
	Prompt Prompt
	Log    *slog.Logger
}

// Prompt asks the user one question. It is never called concurrently.
type Prompt func(question string, secret bool) (string, error)

// Dialer implements link.Driver.
type Dialer struct {
	options    Options
	local      *sshconfig.Local
	resolver   *sshconfig.Resolver
	loginLimit time.Duration

	hosts      once.Map[sshconfig.Request, *sshconfig.Host]
	identities once.Map[identityKey, string]
	knownHosts once.Map[string, *knownhosts.File]
	revoked    once.Map[fileVersion, revocations]
	answers    once.Map[string, string] // by question
	keys       keyStore
	passwords  lockout.Guard
	jumps      shared.Cache[string, *sshLink] // by the digest of their settings

	terminal  sync.Mutex // held for each prompt
	trusting  sync.Mutex // held from finding that a host key is new until it is on file
	warnings  once.Warnings
	addedKeys atomic.Bool // to known_hosts
}

// NewDialer returns a dialer. It reads no configuration until it is used.
func NewDialer(options Options) *Dialer {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	local := &sshconfig.Local{
		Env: options.Env, Dir: options.Dir, SystemDir: cmp.Or(options.SystemDir, "/etc/ssh"), LookupHost: net.DefaultResolver.LookupHost,
	}
	account, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err != nil { // not in /etc/passwd, as with LDAP
		account = &user.User{Username: cmp.Or(local.Getenv("USER"), local.Getenv("LOGNAME"))}
	}
	local.User, local.Home = account.Username, cmp.Or(local.Getenv("HOME"), account.HomeDir, "/")
	local.Hostname, _ = os.Hostname() // only the %l token would miss it
	return &Dialer{
		options: options, local: local, resolver: sshconfig.NewResolver(local), loginLimit: loginLimit,
		jumps: shared.Cache[string, *sshLink]{
			MaxIdle: math.MaxInt, IsUsable: func(l *sshLink) bool { return l.Err() == nil }, Dispose: (*sshLink).Close,
		},
	}
}

// Traits implements link.Driver. OpenSSH does not pass on signals for root.
func (*Dialer) Traits() link.Traits {
	return link.Traits{FewSessions: true, LoginShell: true, MayIgnoreKill: true}
}

// Close lets go of agents and jump hosts.
func (d *Dialer) Close() error {
	d.jumps.Close()
	return d.keys.close()
}

// Dial implements link.Driver.
func (d *Dialer) Dial(ctx context.Context, c record.Connection) (link.Link, error) {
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

func (d *Dialer) resolve(ctx context.Context, c record.Connection) (*sshconfig.Host, error) {
	options := c.Options.Dict()
	request := sshconfig.Request{
		Host: c.Host, Port: c.Port, User: c.User, IdentityFile: c.PrivateKeyFile, Timeout: c.Timeout,
		Args: c.SSHArgs, CommonArgs: c.SSHCommonArgs, ExtraArgs: c.SSHExtraArgs,
		NoHostKeyCheck: c.HostKeyChecking != nil && !*c.HostKeyChecking, NoPassword: c.Password == "",
		AcceptNew: value.Field[bool](options, "host_key_auto_add"), ProxyCommand: value.Field[string](options, "proxy_command"),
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
