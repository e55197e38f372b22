package access

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Method is a become method. Most of its variables and settings follow from its name: see options.
// One that a plugin serves has only a name.
type Method struct {
	Name string
	// Command returns the line for sh that runs a command under resolved settings. prompt is the text to ask for the
	// password with, or empty if there is none to give. As in Ansible, the program and its flags are shell text.
	Command func(as record.Become, command, prompt string) string
	// OwnPrompt says that the program words its prompt itself, in the host's language.
	OwnPrompt bool
	// IsRefusal reports whether the program's last words, in lower case, mean that the password was wrong.
	IsRefusal func(said string) bool

	aliases          []string
	user, exe, flags string // the defaults
}

// methods has the default first.
var methods = []Method{
	{
		Name: "sudo", user: "root", exe: "sudo", flags: "-H", Command: sudoCommand,
		IsRefusal: func(said string) bool {
			return strings.Contains(said, "incorrect password") || strings.Contains(said, "sorry, try")
		},
	},
	{
		Name: "su", user: "root", exe: "su", Command: suCommand, OwnPrompt: true,
		// Its complaint is translated too, so any failure counts except that of an account without a shell.
		IsRefusal: func(said string) bool { return !strings.Contains(said, "not available") },
	},
	{
		Name: "doas", aliases: []string{"community.general.doas"}, user: "root", exe: "doas", Command: doasCommand, OwnPrompt: true,
		IsRefusal: func(said string) bool {
			return strings.Contains(said, "failed") || strings.Contains(said, "permission denied")
		},
	},
}

// MethodOf returns the become method. For one that we lack, it returns the bare name and an error.
func MethodOf(as record.Become) (Method, error) {
	if as.Plugin != "" {
		return Method{Name: as.Method}, nil
	}
	name := fqcn.Short(cmp.Or(as.Method, methods[0].Name))
	var known []string
	for _, m := range methods {
		if m.Name == name || slices.Contains(m.aliases, name) {
			return m, nil
		}
		known = append(known, m.Name)
	}
	return Method{Name: as.Method}, unsupported("become method "+strconv.Quote(as.Method), known)
}

// Prompts returns the further words with which the settings say that the method asks for a password.
func Prompts(as record.Become) []string {
	listed, _ := value.Items(value.Field[any](as.Options.Dict(), "prompt_l10n"))
	return each.Map(each.Where(listed, func(item any) bool { return item != "" }), value.Str)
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

// options have the spellings of one method, such as ansible_sudo_pass. Its section of ansible.cfg outranks
// [privilege_escalation], but not ANSIBLE_BECOME_*.
func (m Method) options(b *record.Become) []option {
	own, env, section := " ansible_"+m.Name, "ANSIBLE_"+strings.ToUpper(m.Name), " "+m.Name+"_become_plugin."
	settings := func(variable, key string) string {
		return env + variable + " ANSIBLE_BECOME" + variable + section + key
	}
	particular := option{field: entry{&b.Options, "sudo_chdir", asText}, vars: own + "_chdir", settings: env + "_CHDIR" + section + "chdir"}
	if m.OwnPrompt {
		particular = option{
			field: entry{&b.Options, "prompt_l10n", asList}, vars: own + "_prompt_l10n",
			settings: env + "_PROMPT_L10N" + section + "localized_prompts",
		}
	}
	return []option{
		{field: &b.User, vars: "ansible_become_user" + own + "_user", settings: settings("_USER", "user")},
		{
			field: &b.Password, vars: "ansible_become_password ansible_become_pass" + own + "_password" + own + "_pass",
			settings: settings("_PASS", "password"), isSecret: true,
		},
		{field: &b.Exe, vars: "ansible_become_exe" + own + "_exe", settings: settings("_EXE", "executable")},
		{field: &b.Flags, vars: "ansible_become_flags" + own + "_flags", settings: settings("_FLAGS", "flags")},
		particular,
	}
}

func suCommand(as record.Become, command, _ string) string {
	return strings.Join([]string{"exec", as.Exe, as.Flags, shquote.Quote(as.User), "-c", shquote.Quote(command)}, " ")
}

func sudoCommand(as record.Become, command, prompt string) string {
	flags := as.Flags + " -n"
	if prompt != "" {
		flags = interactive(as.Flags) + " -S -p " + prompt
	}
	line := strings.Join([]string{"exec", as.Exe, flags, "-u", shquote.Quote(as.User), command}, " ")
	if dir := value.Field[string](as.Options.Dict(), "sudo_chdir"); dir != "" {
		return "cd " + shquote.Quote(dir) + " && " + line
	}
	return line
}

func doasCommand(as record.Become, command, prompt string) string {
	flags := as.Flags
	if prompt == "" {
		flags += " -n"
	}
	return strings.Join([]string{"exec", as.Exe, flags, "-u", shquote.Quote(as.User), command}, " ")
}

// interactive takes -n out of sudo's flags.
func interactive(flags string) string {
	var kept []string
	for word := range strings.SplitSeq(flags, " ") {
		if strings.HasPrefix(word, "-") && strings.Trim(word[1:], "EHPSikns") == "" {
			word = strings.ReplaceAll(word, "n", "")
		}
		if word != "-" && word != "--non-interactive" {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, " ")
}
