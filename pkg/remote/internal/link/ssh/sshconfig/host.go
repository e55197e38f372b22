package sshconfig

import (
	"cmp"
	"errors"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/each"
)

// Host is all that decides how one destination is reached. Paths are absolute.
type Host struct {
	Route
	Login      Login
	Trust      Trust
	Algorithms Algorithms
	Env        []string // NAME=value, offered to each command
	// ForwardAgent is the socket of the agent that commands may use, if any.
	ForwardAgent string
	BatchMode    bool // never ask the user anything

	// Timing does not bear on who gets in where, so it is left out of a host's JSON.
	Timing   Timing   `json:"-"`
	Warnings []string `json:"-"`
}

// Route is the way to a server.
type Route struct {
	HostName     string
	Port         int
	Network      string // tcp, tcp4 or tcp6
	BindAddress  string
	ProxyCommand string
	Jump         *Host
}

// Address returns host:port.
func (r *Route) Address() string {
	return net.JoinHostPort(r.HostName, strconv.Itoa(r.Port))
}

// The ways of logging in.
const (
	PublicKey           = "publickey"
	KeyboardInteractive = "keyboard-interactive"
	Password            = "password"
)

// Login says who logs in, with what.
type Login struct {
	User             string
	Methods          []string // in order of preference
	IdentityFiles    []string
	DefaultFiles     bool // nobody named IdentityFiles, so they may well be missing
	CertificateFiles []string
	IdentitiesOnly   bool
	Agent            string // its socket
}

// Checking is a value of StrictHostKeyChecking.
type Checking string

// What to do about a host key that is not on file.
const (
	Ask       Checking = "ask"
	Strict    Checking = "yes"
	AcceptNew Checking = "accept-new"
	Unchecked Checking = "no"
)

// Trust says which host keys are accepted.
type Trust struct {
	Checking     Checking
	Alias        string
	UserFiles    []string // new keys go to the first
	GlobalFiles  []string
	RevokedFiles []string
	// Command prints further lines for known_hosts. Its arguments still have the tokens %%, %f, %H, %I, %K and %t.
	Command       []string
	CheckIP       bool
	Hash          bool
	SkipLocalhost bool
	MinRSABits    int
}

// Algorithms holds lists as they were written: names, perhaps after one of "+", "-" and "^".
type Algorithms struct {
	KeyExchanges, Ciphers, MACs, HostKeys, PublicKeys, CASignatures string
}

// Timing says how long to wait for a server.
type Timing struct {
	Timeout       time.Duration
	Attempts      int
	AliveInterval time.Duration // 0 turns keepalives off
	AliveCount    int
}

const (
	defaultTimeout   = 10 * time.Second
	minAliveInterval = time.Second
	maxAliveInterval = 15 * time.Second
)

func (s *settings) host() (*Host, error) {
	warnings, err := s.checkUnsupported()
	if err != nil {
		return nil, err
	}
	host := &Host{
		Route: s.route(), Login: s.login(), Trust: s.trust(), Timing: s.timing(),
		Algorithms: Algorithms{
			KeyExchanges: s.word("kexalgorithms", ""), Ciphers: s.word("ciphers", ""), MACs: s.word("macs", ""),
			HostKeys: s.word("hostkeyalgorithms", ""), PublicKeys: s.word("pubkeyacceptedalgorithms", ""),
			CASignatures: s.word("casignaturealgorithms", ""),
		},
		Env: s.environment(), BatchMode: s.flag("batchmode", false), Warnings: warnings,
	}
	switch strings.ToLower(s.word("forwardagent", "no")) {
	case "no", "false":
	case "yes", "true":
		host.ForwardAgent = host.Login.Agent
	default:
		host.ForwardAgent = s.socket("forwardagent")
	}
	if s.err == nil && host.HostName == "" {
		return nil, errors.New("the host's address is empty")
	}
	return host, s.err
}

func (s *settings) route() Route {
	networks := map[string]string{"any": "tcp", "inet": "tcp4", "inet6": "tcp6"}
	route := Route{
		HostName: s.hostName(), Port: s.port(), BindAddress: s.word("bindaddress", ""),
		Network: networks[s.choice("addressfamily", "any", "inet", "inet6")],
	}
	if d := s.unlessNone("proxycommand"); d != nil {
		var err error
		if route.ProxyCommand, err = s.shellLine(d.text); err != nil {
			s.fail(d, "%w", err)
		}
	}
	return route
}

func (s *settings) login() Login {
	login := Login{
		User:             s.user(),
		IdentityFiles:    s.paths(s.byKey["identityfile"]...),
		DefaultFiles:     s.first("identityfile") == nil,
		CertificateFiles: s.paths(s.byKey["certificatefile"]...),
		IdentitiesOnly:   s.flag("identitiesonly", false),
		Agent:            s.socket("identityagent"),
	}
	if login.DefaultFiles {
		for _, kind := range []string{"rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"} {
			login.IdentityFiles = append(login.IdentityFiles, s.local.path("~/.ssh/id_"+kind))
		}
	}
	enabled := map[string]bool{
		PublicKey:           s.choice("pubkeyauthentication", "yes", "no", "unbound", "host-bound") != "no",
		KeyboardInteractive: s.flag("kbdinteractiveauthentication", true),
		Password:            s.flag("passwordauthentication", true),
	}
	if login.Methods = s.list("preferredauthentications"); login.Methods == nil {
		login.Methods = []string{PublicKey, Password, KeyboardInteractive}
	}
	login.Methods = slices.DeleteFunc(login.Methods, func(method string) bool { return !enabled[method] })
	return login
}

// socket returns the path of an agent, which an option may give as the name of a variable.
func (s *settings) socket(key string) string {
	word := s.word(key, "SSH_AUTH_SOCK")
	switch {
	case strings.EqualFold(word, "none"):
		return ""
	case word == "SSH_AUTH_SOCK", strings.HasPrefix(word, "$") && !strings.HasPrefix(word, "${"):
		if path := s.local.Getenv(strings.TrimPrefix(word, "$")); path != "" {
			return s.local.path(path)
		}
		return ""
	}
	return s.path(s.first(key), word)
}

func (s *settings) trust() Trust {
	global := filepath.Join(s.local.SystemDir, "ssh_known_hosts")
	return Trust{
		Checking:      Checking(s.choice("stricthostkeychecking", "ask", "yes", "accept-new", "no")),
		Alias:         strings.ToLower(s.word("hostkeyalias", "")),
		UserFiles:     s.pathsOr("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
		GlobalFiles:   s.pathsOr("globalknownhostsfile", global, global+"2"),
		RevokedFiles:  s.pathsOr("revokedhostkeys"),
		Command:       s.knownHostsCommand(),
		CheckIP:       s.flag("checkhostip", false),
		Hash:          s.flag("hashknownhosts", false),
		SkipLocalhost: s.flag("nohostauthenticationforlocalhost", false),
		MinRSABits:    s.number("requiredrsasize", 1024, 1024, math.MaxInt32),
	}
}

func (s *settings) knownHostsCommand() []string {
	d := s.unlessNone("knownhostscommand")
	if d == nil {
		return nil
	}
	known := s.tokens()
	for token, text := range known {
		known[token] = strings.ReplaceAll(text, "%", "%%")
	}
	for _, token := range []byte("%fHIKt") {
		known[token] = "%" + string(token)
	}
	args := each.Map(d.words[1:], func(word string) string { return s.expand(d, word, known, true) })
	return slices.Concat(d.words[:1], args)
}

func (s *settings) timing() Timing {
	timeout := cmp.Or(s.duration("connecttimeout", 0), defaultTimeout)
	return Timing{
		Timeout:       timeout,
		Attempts:      s.number("connectionattempts", 1, 1, math.MaxInt32),
		AliveInterval: s.duration("serveraliveinterval", min(max(timeout, minAliveInterval), maxAliveInterval)),
		AliveCount:    s.number("serveralivecountmax", 3, 0, math.MaxInt32),
	}
}

// environment returns what SendEnv selects, then what SetEnv sets.
func (s *settings) environment() []string {
	var patterns, env []string
	for _, d := range s.byKey["sendenv"] {
		for _, word := range d.words {
			if unwanted, ok := strings.CutPrefix(word, "-"); ok {
				patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return fits(unwanted, pattern) })
			} else {
				patterns = append(patterns, word)
			}
		}
	}
	for _, entry := range s.local.Env {
		if name, _, _ := strings.Cut(entry, "="); Match(patterns, name) {
			env = append(env, entry)
		}
	}
	slices.Sort(env)
	if d := s.first("setenv"); d != nil {
		if slices.ContainsFunc(d.words, func(word string) bool { return !strings.Contains(word, "=") }) {
			s.fail(d, "each value must be NAME=value")
		}
		for _, word := range d.words {
			name, text, _ := strings.Cut(word, "=")
			env = append(env, name+"="+s.expandIfValid(text, s.tokens))
		}
	}
	return env
}
