package cli

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/plugins"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Inventory is the mix-in for choosing hosts.
type Inventory struct {
	Sources []string `name:"inventory" short:"i" aliases:"inventory-file" sep:"none" placeholder:"SOURCE" ansible:"DEFAULT_HOST_LIST" help:"Inventory file, directory, script or comma list; - is stdin. Repeatable."`
	Limit   *string  `short:"l" placeholder:"PATTERN" help:"Keep only the hosts that match. An empty pattern matches none."`
}

// ExtraVars is the mix-in for variables that outrank all others.
type ExtraVars struct {
	ExtraVars []string `short:"e" sep:"none" placeholder:"VARS" secret:"" help:"Extra variables: k=v, JSON, YAML or @FILE. Repeatable."`
}

// Vault is the mix-in for vault passwords.
type Vault struct {
	VaultID           []string `name:"vault-id" group:"Vault" sep:"none" placeholder:"ID" help:"Vault identity, as LABEL@FILE or LABEL@prompt. Repeatable."`
	VaultPasswordFile []string `aliases:"vault-pass-file" group:"Vault" sep:"none" placeholder:"FILE" help:"File or script that gives a vault password. Repeatable."`
	AskVaultPass      bool     `short:"J" aliases:"ask-vault-password" group:"Vault" help:"Ask for the vault password on the terminal."`
}

// Keyring returns the passwords of the flags, together with those that Ansible's settings name.
func (v *Vault) Keyring(s *Session) (*vault.Keyring, error) {
	return vault.NewKeyring(vault.Options{
		IDs:           v.VaultID,
		PasswordFiles: v.VaultPasswordFile,
		Ask:           v.AskVaultPass,
		Config:        s.Ansible,
		Prompt: func(question string) ([]byte, error) {
			answer, err := Prompt(question, true)
			return []byte(answer), err
		},
	})
}

// Duration is a flag's length of time: a bare number of seconds, or Go's form such as 1m30s.
type Duration time.Duration

// UnmarshalText reads the flag.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if seconds, notNumber := strconv.ParseFloat(string(text), 64); notNumber == nil && math.Abs(seconds) < math.MaxInt32 {
		parsed, err = time.Duration(seconds*float64(time.Second)), nil
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("want seconds, or a time such as 1m30s, but got %q", text)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalJSON gives the seconds, for --show-config.
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, time.Duration(d).Seconds(), 'f', -1, 64), nil
}

// Plugins is the mix-in for the Python plugins of projects and collections.
type Plugins struct {
	Allowed       bool     `name:"plugins" negatable:"" default:"true" group:"Plugins" help:"Start Python here when a project's or a collection's plugin is needed."`
	PluginTimeout Duration `default:"120" group:"Plugins" placeholder:"SECONDS" help:"How long one call of a filter, test, lookup, inventory, vars, cache or callback plugin may take (120)."`

	runtime *plugins.Runtime
}

// Python returns what runs the plugins, or nil if they are forbidden. It is closed when the command's Run returns.
func (p *Plugins) Python() *plugins.Runtime {
	return p.runtime
}

func (p *Plugins) openPlugins() *plugins.Runtime {
	if p.Allowed {
		p.runtime = &plugins.Runtime{Timeout: time.Duration(p.PluginTimeout)}
	}
	return p.runtime
}
