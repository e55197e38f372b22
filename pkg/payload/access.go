package payload

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// variable ties the spellings of an access variable, of which the last defined one wins, to its field.
type variable struct {
	field any // a *string, *int, *float64 or **bool
	names []string
}

func connectionVariables(c *record.Connection) []variable {
	return []variable{
		{&c.Type, []string{"ansible_connection"}},
		{&c.Python, []string{"ansible_python_interpreter"}},
		{&c.RemoteTmp, []string{"ansible_remote_tmp"}},
	}
}

func sshVariables(c *record.Connection) []variable {
	return []variable{
		{&c.Host, []string{"ansible_host", "ansible_ssh_host"}},
		{&c.Port, []string{"ansible_port", "ansible_ssh_port"}},
		{&c.User, []string{"ansible_user", "ansible_ssh_user"}},
		{&c.Password, []string{"ansible_password", "ansible_ssh_pass", "ansible_ssh_password"}},
		{&c.PrivateKeyFile, []string{"ansible_private_key_file", "ansible_ssh_private_key_file"}},
		{&c.PrivateKey, []string{"ansible_private_key", "ansible_ssh_private_key"}},
		{&c.Passphrase, []string{"ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase"}},
		{&c.SSHArgs, []string{"ansible_ssh_args"}},
		{&c.SSHCommonArgs, []string{"ansible_ssh_common_args"}},
		{&c.SSHExtraArgs, []string{"ansible_ssh_extra_args"}},
		{&c.HostKeyChecking, []string{"ansible_host_key_checking", "ansible_ssh_host_key_checking"}},
		{&c.Timeout, []string{"ansible_timeout", "ansible_ssh_timeout"}},
		{&c.Retries, []string{"ansible_ssh_retries"}},
	}
}

// becomeVariables includes the spellings of one method, such as ansible_sudo_pass.
func becomeVariables(b *record.Become, method string) []variable {
	own := "ansible_" + method
	return []variable{
		{&b.User, []string{"ansible_become_user", own + "_user"}},
		{&b.Password, []string{"ansible_become_password", "ansible_become_pass", own + "_password", own + "_pass"}},
		{&b.Exe, []string{"ansible_become_exe", own + "_exe"}},
		{&b.Flags, []string{"ansible_become_flags", own + "_flags"}},
	}
}

// setAccess puts the target's variables over the keywords and flags.
func (d *draft) setAccess() error {
	access := &d.job.Access
	*access = d.Access
	if err := d.read(connectionVariables(&access.Connection)); err != nil {
		return err
	}
	if err := d.setConnection(&access.Connection); err != nil {
		return err
	}
	become := &access.Become
	if err := d.read([]variable{{&become.Enabled, []string{"ansible_become"}}, {&become.Method, []string{"ansible_become_method"}}}); err != nil {
		return err
	}
	known := access.Or(d.job.Defaults).Become
	method := cmp.Or(known.Method[strings.LastIndexByte(known.Method, '.')+1:], "sudo")
	// Without become, a password that is locked in a vault must not stop the task.
	if err := d.read(becomeVariables(become, method)); err != nil && known.Enabled != nil && *known.Enabled {
		return err
	}
	return nil
}

func (d *draft) setConnection(c *record.Connection) error {
	name := cmp.Or(c.Type, d.job.Defaults.Connection.Type, "ssh")
	kind := strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
	if slices.Contains([]string{"smart", "paramiko", "paramiko_ssh"}, kind) {
		kind = "ssh"
	}
	if c.Type != "" {
		c.Type = kind
	}
	switch kind {
	case "local":
		d.job.Dir = d.playbookDir()
		return nil
	case "ssh":
		return cmp.Or(d.read(sshVariables(c)), d.refuseForeignSettings())
	}
	return diag.WithHint(fmt.Errorf("the connection type %s is not supported", name), "use ssh or local")
}

// refuseForeignSettings stops a host whose variables ask for a way in that we would not take.
func (d *draft) refuseForeignSettings() error {
	for _, setting := range []struct {
		name     string
		accepted []string
	}{
		{"ansible_shell_type", []string{"sh", "csh", "fish"}},
		{"ansible_ssh_executable", []string{"ssh"}},
		{"ansible_ssh_pkcs11_provider", nil},
	} {
		text, err := d.setting(setting.name)
		if err != nil {
			return err
		}
		if text != "" && !slices.Contains(setting.accepted, path.Base(text)) {
			return fmt.Errorf("%s=%s is not supported", setting.name, text)
		}
	}
	return nil
}

// read fills in the fields whose variables are set. It goes on after an error, and returns the first.
func (d *draft) read(variables []variable) (first error) {
	for _, variable := range variables {
		v, _, err := d.target().Setting(variable.names...)
		if err == nil && v != nil {
			err = assign(variable.field, v)
			d.redactVariable(variable)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("%s: %w", variable.names[0], err)
		}
	}
	return first
}

// setting returns the text of an access variable of the target, or "".
func (d *draft) setting(name string) (text string, err error) {
	err = d.read([]variable{{&text, []string{name}}})
	return text, err
}

func assign(field, v any) error {
	switch v.(type) {
	case *value.Dict, *value.List, value.Tuple:
		return fmt.Errorf("must be a single value, not a %s", value.TypeName(v))
	}
	text := value.Str(v)
	switch field := field.(type) {
	case *string:
		*field = text
	case *int:
		number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
		if err != nil {
			return fmt.Errorf("must be a whole number up to %d", math.MaxUint16)
		}
		*field = int(number)
	case *float64:
		seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(seconds >= 0 && seconds <= math.MaxInt32) {
			return errors.New("must be a number of seconds")
		}
		*field = seconds
	case **bool:
		yes := boolean.IsYes(v)
		if !yes && !slices.Contains([]string{"n", "no", "off", "0", "0.0", "false", "f"}, strings.ToLower(text)) {
			return errors.New("must be true or false")
		}
		*field = &yes
	}
	return nil
}
