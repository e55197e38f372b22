package transport

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/transport/knownhosts"
	"github.com/fleetpipe/fleetpipe/pkg/internal/transport/sshconfig"
	"github.com/fleetpipe/fleetpipe/pkg/record"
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
	options Options
	// setup is put off since it reads files, which may fail for want of descriptors.
	setup memo[struct{}, *caller]

	hosts      memo[sshconfig.Request, *sshconfig.Host]
	knownHosts memo[string, *knownhosts.File]
	revoked    memo[string, revocations]
	answers    memo[string, string] // by question
	keys       keyStore
	passwords  passwordGuard
	jumps      jumpPool

	terminal sync.Mutex // held for each prompt
	trusting sync.Mutex // held from finding that a host key is new until it is on file
	warned   sync.Map
}

// caller is the local user, with their ssh configuration.
type caller struct {
	*sshconfig.Local
	*sshconfig.Resolver
}

// NewDialer returns a dialer. It reads nothing until it is used.
func NewDialer(options Options) *Dialer {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Dir == "" {
		options.Dir, _ = os.Getwd() // if that fails, paths stay relative, which means the same
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Dialer{options: options}
}

// Close lets go of agents and jump hosts. Links live on until they are closed themselves.
func (d *Dialer) Close() error {
	d.jumps.close()
	return d.keys.close()
}

func plugin(c record.Connection) string {
	return strings.TrimPrefix(strings.TrimPrefix(c.Type, "ansible.builtin."), "ansible.legacy.")
}

// IsLocal reports whether a connection leads to this machine without SSH.
func IsLocal(c record.Connection) bool {
	return plugin(c) == "local"
}

// Dial connects and logs in; ctx bounds only that. An error means that the host is unreachable,
// unless it is ErrExhausted, or errors.ErrUnsupported for a type of connection that we lack.
func (d *Dialer) Dial(ctx context.Context, c record.Connection) (Link, error) {
	if IsLocal(c) {
		return &localLink{life: newLife(), env: d.options.Env, dir: d.options.Dir}, nil
	}
	host, err := d.resolve(ctx, c)
	if err != nil {
		return nil, classify(err)
	}
	link, err := d.connect(ctx, host, credentialsOf(c))
	if err != nil {
		return nil, classify(err)
	}
	return link, nil
}

// Identity returns a digest of all that decides who logs in where, and under which host-key
// policy. A link may serve in place of a new one with the same identity, even from another Dialer.
func (d *Dialer) Identity(ctx context.Context, c record.Connection) (string, error) {
	if IsLocal(c) {
		return digest("local", d.options.Dir, slices.Sorted(slices.Values(d.options.Env)))
	}
	host, err := d.resolve(ctx, c)
	if err != nil {
		return "", classify(err)
	}
	parts := []any{host, c.Password, c.PrivateKey, c.Passphrase}
	for hop := host; hop != nil; hop = hop.Jump {
		for _, path := range slices.Concat(hop.Login.IdentityFiles, hop.Login.CertificateFiles) {
			parts = append(parts, version(path), version(path+certificateSuffix))
		}
	}
	return digest(parts...)
}

// version changes when a file does. Unlike reading, it needs no descriptor.
func version(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

func digest(parts ...any) (string, error) {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(parts); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

type unsupportedType string

func (t unsupportedType) Error() string {
	return fmt.Sprintf("the connection type %q is not supported", string(t))
}

func (unsupportedType) Unwrap() error { return errors.ErrUnsupported }

func (d *Dialer) resolve(ctx context.Context, c record.Connection) (*sshconfig.Host, error) {
	if !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, plugin(c)) {
		return nil, diag.WithHint(unsupportedType(c.Type), "set ansible_connection to ssh or local")
	}
	request := sshconfig.Request{
		Host: c.Host, Port: c.Port, User: c.User, IdentityFile: c.PrivateKeyFile, Timeout: c.Timeout,
		Args: c.SSHArgs, CommonArgs: c.SSHCommonArgs, ExtraArgs: c.SSHExtraArgs,
		NoHostKeyCheck: c.HostKeyChecking != nil && !*c.HostKeyChecking,
	}
	return d.hosts.get(request, func() (*sshconfig.Host, error) {
		caller, err := d.caller()
		if err != nil {
			return nil, err
		}
		host, err := caller.Resolve(ctx, request)
		for hop := host; hop != nil; hop = hop.Jump {
			for _, warning := range hop.Warnings {
				d.warn(warning)
			}
		}
		return host, cmp.Or(ctx.Err(), err)
	})
}

func (d *Dialer) caller() (*caller, error) {
	return d.setup.get(struct{}{}, func() (*caller, error) {
		local := &sshconfig.Local{Env: d.options.Env, Dir: d.options.Dir, SystemDir: cmp.Or(d.options.SystemDir, "/etc/ssh")}
		account, err := user.LookupId(strconv.Itoa(os.Getuid()))
		if isExhaustion(err) {
			return nil, err
		} else if err != nil { // not in /etc/passwd, as with LDAP
			account = &user.User{Username: cmp.Or(local.Getenv("USER"), local.Getenv("LOGNAME"))}
		}
		local.User, local.Home = account.Username, cmp.Or(local.Getenv("HOME"), account.HomeDir, "/")
		local.Hostname, _ = os.Hostname() // only the %l token would miss it
		return &caller{local, sshconfig.NewResolver(local)}, nil
	})
}

// warn logs a message once, however many hosts it concerns.
func (d *Dialer) warn(message string) {
	if _, seen := d.warned.LoadOrStore(message, true); !seen {
		d.options.Log.Warn(message)
	}
}
