package access

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Method is a become method. Its variables and settings follow from its name: see methodOptions.
type Method struct {
	Name string
	// Command returns the line for sh that runs a script under resolved settings. prompt is the text to ask for the
	// password with, or empty if there is none to give. As in Ansible, the program and its flags are shell text.
	Command func(as record.Become, script, prompt string) string
	// OwnPrompt says that the program words its prompt itself, in the host's language.
	OwnPrompt bool
	// IsRefusal reports whether the program's last words, in lower case, mean that the password was wrong.
	IsRefusal func(said string) bool

	user, flags string // the defaults
}

// methods has the default first.
var methods = []Method{
	{
		Name: "sudo", user: "root", flags: "-H", Command: sudoCommand,
		IsRefusal: func(said string) bool {
			return strings.Contains(said, "incorrect password") || strings.Contains(said, "sorry, try")
		},
	},
	{
		Name: "su", user: "root", Command: suCommand, OwnPrompt: true,
		// Its complaint is translated too, so any failure counts except that of an account without a shell.
		IsRefusal: func(said string) bool { return !strings.Contains(said, "not available") },
	},
}

// MethodOf returns the become method. For one that we lack, it returns the bare name and an error.
func MethodOf(as record.Become) (Method, error) {
	name := shortName(cmp.Or(as.Method, methods[0].Name))
	var known []string
	for _, m := range methods {
		if m.Name == name {
			return m, nil
		}
		known = append(known, m.Name)
	}
	return Method{Name: as.Method}, unsupported("become method "+strconv.Quote(as.Method), known)
}

// becomeOptions decide whether to become, and how.
func becomeOptions(b *record.Become) []option {
	return []option{
		{field: &b.Enabled, vars: "ansible_become", settings: "ANSIBLE_BECOME privilege_escalation.become"},
		{field: &b.Method, vars: "ansible_become_method", settings: "ANSIBLE_BECOME_METHOD privilege_escalation.become_method"},
		{field: &b.User, settings: "ANSIBLE_BECOME_USER privilege_escalation.become_user"},
		{field: &b.Exe, settings: "ANSIBLE_BECOME_EXE privilege_escalation.become_exe"},
		{field: &b.Flags, settings: "ANSIBLE_BECOME_FLAGS privilege_escalation.become_flags"},
		{field: &b.AllowSameUser, settings: "ANSIBLE_BECOME_ALLOW_SAME_USER privilege_escalation.become_allow_same_user"},
	}
}

// methodOptions have the spellings of one method, such as ansible_sudo_pass. Its section of ansible.cfg outranks
// [privilege_escalation], but not ANSIBLE_BECOME_*.
func methodOptions(b *record.Become, method string) []option {
	own := " ansible_" + method
	settings := func(variable, key string) string {
		return "ANSIBLE_" + strings.ToUpper(method) + variable + " ANSIBLE_BECOME" + variable + " " + method + "_become_plugin." + key
	}
	return []option{
		{field: &b.User, vars: "ansible_become_user" + own + "_user", settings: settings("_USER", "user")},
		{
			field: &b.Password, vars: "ansible_become_password ansible_become_pass" + own + "_password" + own + "_pass",
			settings: settings("_PASS", "password"), isSecret: true,
		},
		{field: &b.Exe, vars: "ansible_become_exe" + own + "_exe", settings: settings("_EXE", "executable")},
		{field: &b.Flags, vars: "ansible_become_flags" + own + "_flags", settings: settings("_FLAGS", "flags")},
	}
}

func suCommand(as record.Become, script, _ string) string {
	return strings.Join([]string{as.Exe, as.Flags, shquote.Quote(as.User), "-c", shquote.Quote(shquote.Script(script))}, " ")
}

func sudoCommand(as record.Become, script, prompt string) string {
	flags := as.Flags + " -n"
	if prompt != "" {
		flags = interactive(as.Flags) + " -S -p " + prompt
	}
	return strings.Join([]string{as.Exe, flags, "-u", shquote.Quote(as.User), "/bin/sh", "-c", shquote.Quote(script)}, " ")
}

// interactive takes -n out of sudo's flags.
func interactive(flags string) string {
	var kept []string
	for flag := range strings.SplitSeq(flags, " ") {
		if strings.HasPrefix(flag, "-") && strings.Trim(flag[1:], "EHPSikns") == "" {
			flag = strings.ReplaceAll(flag, "n", "")
		}
		if flag != "-" && flag != "--non-interactive" {
			kept = append(kept, flag)
		}
	}
	return strings.Join(kept, " ")
}
