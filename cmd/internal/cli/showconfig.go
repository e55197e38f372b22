package cli

import (
	"cmp"
	"encoding/json"
	"regexp"

	"github.com/alecthomas/kong"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const mask = "********"

// filesRead lists the settings files from the lowest layer to the highest.
func (s *Session) filesRead() []string {
	var paths []string
	if path := s.Ansible.File(); path != "" {
		paths = append(paths, path)
	}
	for _, file := range s.settings.files {
		paths = append(paths, file.path)
	}
	return paths
}

// usesModules is a command that can say which ansible-core supplies its modules.
type usesModules interface {
	AnsibleCore() (root, version string, err error)
}

func (s *Session) showConfig(command Command) error {
	shown := &value.Dict{}
	for _, flag := range s.settings.parsed.Flags() {
		if flag.Tag.Has(actionTag) {
			continue
		}
		v, err := s.settings.shownValue(flag)
		if err != nil {
			return err
		}
		shown.Set(flag.Name, value.DictOf("value", v, "origin", cmp.Or(s.settings.origins[flag.Name].where, "default")))
	}
	report := value.DictOf("files", value.ListOf(s.filesRead()), "settings", shown, "ansible_settings", s.ansibleSettings())
	if program, ok := command.(usesModules); ok {
		root, version, err := program.AnsibleCore()
		if err != nil { // the settings are what the user needs to mend it
			s.Log.Warn(err.Error())
		}
		report.Set("ansible_core", nil)
		if root != "" {
			report.Set("ansible_core", value.DictOf("version", version, "root", root))
		}
	}
	style := value.JSONStyle{Multiline: true, Indent: "  ", KeySeparator: ": "}
	return s.WriteValue(report, style)
}

// ansibleSettings describes every one of Ansible's settings, and what becomes of it.
func (s *Session) ansibleSettings() *value.Dict {
	all := &value.Dict{}
	for _, row := range setting.All() {
		v, origin, err := row.Value(s.Ansible)
		if err != nil {
			v = s.Ansible.String(row.Sources) // the code that reads it says what is wrong
		}
		if v != nil && (row.IsSecret() || looksSecret(value.Str(v))) {
			v = mask
		}
		shown := value.DictOf("value", v, "origin", origin.String(), "class", string(row.Class))
		if row.Note != "" {
			shown.Set("note", row.Note)
		}
		all.Set(row.Name, shown)
	}
	return all
}

func (s *settings) shownValue(flag *kong.Flag) (any, error) {
	if flag.Name == "config-dir" {
		return s.dir, nil
	}
	text, err := json.Marshal(flag.Target.Interface())
	if err != nil {
		return nil, err
	}
	v, err := value.ParseJSON(string(text))
	return value.MapLeaves(v, func(leaf any) any {
		text, _ := leaf.(string)
		if text != "" && (flag.Tag.Has(secretTag) || looksSecret(text)) {
			return mask
		}
		return leaf
	}), err
}

// looksSecret spots an assignment such as ansible_password=..., or sshpass -p, among a flag's free-form text.
func looksSecret(text string) bool {
	return regexp.MustCompile(`(?i)(pass|passwd|password|passphrase|secret|token|_key)["']?\s*[=:]|\bsshpass\s+-p`).MatchString(text)
}
