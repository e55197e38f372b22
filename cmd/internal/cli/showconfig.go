package cli

import (
	"cmp"
	"encoding/json"
	"regexp"

	"github.com/alecthomas/kong"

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

func (s *Session) showConfig() error {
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
	style := value.JSONStyle{Multiline: true, Indent: "  ", KeySeparator: ": "}
	return s.WriteValue(value.DictOf("files", value.ListOf(s.filesRead()), "settings", shown), style)
}

func (s *settings) shownValue(flag *kong.Flag) (any, error) {
	if flag.Name == "config-dir" {
		return s.folder, nil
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
