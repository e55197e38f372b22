package sshconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
)

// arguments is a parsed ssh command line.
type arguments struct {
	file    string // from -F
	options []directive
}

// The flags of ssh, as the options that they stand for.
var (
	valueFlags = map[byte]string{
		'B': "BindInterface", 'b': "BindAddress", 'c': "Ciphers", 'D': "DynamicForward", 'e': "EscapeChar",
		'I': "PKCS11Provider", 'i': "IdentityFile", 'J': "ProxyJump", 'L': "LocalForward", 'l': "User",
		'm': "MACs", 'P': "Tag", 'p': "Port", 'R': "RemoteForward", 'S': "ControlPath", 'w': "Tunnel",
	}
	switchFlags = map[byte]string{
		'4': "AddressFamily inet", '6': "AddressFamily inet6", 'A': "ForwardAgent yes", 'a': "ForwardAgent no",
		'K': "GSSAPIAuthentication yes", 'k': "GSSAPIDelegateCredentials no",
		'X': "ForwardX11 yes", 'Y': "ForwardX11 yes", 'x': "ForwardX11 no",
	}
)

const (
	// ignoredFlags change nothing that a task can see. Ansible passes -C by default.
	ignoredFlags = "2CgMqTtvy"
	// overridingFlags beat all that came before them, where of the others the first wins.
	overridingFlags = "46AaBbceIKkmSwXxY"
)

func (a *arguments) parse(line string) error {
	words, err := shquote.Split(line)
	if err != nil {
		return fmt.Errorf("ssh arguments: %w", err)
	}
	for len(words) > 0 {
		flags, ok := strings.CutPrefix(words[0], "-")
		if !ok || flags == "" {
			return diag.WithHint(errors.New("ssh arguments: found a word that belongs to no flag"),
				`quote a value that has spaces: -o ProxyCommand="ssh -W %h:%p bastion"`)
		}
		if words, err = a.parseFlags(flags, words[1:]); err != nil {
			return err
		}
	}
	return nil
}

// parseFlags takes in one word of flags, and returns the following words that it did not use.
func (a *arguments) parseFlags(flags string, rest []string) ([]string, error) {
	for i := range len(flags) {
		flag := flags[i]
		switch {
		case strings.IndexByte(ignoredFlags, flag) >= 0:
		case switchFlags[flag] != "":
			name, value, _ := strings.Cut(switchFlags[flag], " ")
			a.add(flag, name, value)
		case strings.IndexByte("EFo", flag) < 0 && valueFlags[flag] == "":
			return nil, fmt.Errorf("ssh flag %q is not supported", "-"+flags[i:i+1])
		case i+1 < len(flags):
			return rest, a.set(flag, flags[i+1:])
		case len(rest) == 0:
			return nil, fmt.Errorf("ssh flag -%c has no value", flag)
		default:
			return rest[1:], a.set(flag, rest[0])
		}
	}
	return rest, nil
}

func (a *arguments) set(flag byte, value string) error {
	switch flag {
	case 'E': // ssh's own log
	case 'F':
		a.file = value
	case 'o':
		d, err := parseDirective(value)
		if err != nil {
			return err
		}
		if d.key == "host" || d.key == "match" || d.key == "include" {
			return d.errorf("it can only stand in a file")
		}
		a.options = append(a.options, d)
	default:
		a.add(flag, valueFlags[flag], value)
	}
	return nil
}

func (a *arguments) add(flag byte, name, value string) {
	at := len(a.options)
	if strings.IndexByte(overridingFlags, flag) >= 0 {
		at = 0
	}
	a.options = slices.Insert(a.options, at, option(name, value))
}
