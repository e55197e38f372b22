package salt

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// rosterKey is a key of a roster entry that has a variable of its own.
type rosterKey struct {
	name, variable string
	convert        func(v any) (any, error)
}

var rosterKeys = []rosterKey{
	{"host", "ansible_host", asText},
	{"port", "ansible_port", asNumber},
	{"user", "ansible_user", asText},
	{"passwd", "ansible_password", asText},
	{"priv", "ansible_ssh_private_key_file", asText},
	{"priv_passwd", "ansible_private_key_passphrase", asText},
	{"sudo", "ansible_become", asSwitch},
	{"sudo_user", "ansible_become_user", asText},
	{"tty", "ansible_ssh_use_tty", asSwitch},
	{"timeout", "ansible_ssh_timeout", asNumber},
	{"thin_dir", "ansible_remote_tmp", asText},
}

func (r Reader) readRoster(path string, defaults config, commonArgs []string) ([]Minion, error) {
	text, name, err := r.render(path)
	if err != nil {
		return nil, err
	}
	document, top, err := r.parse([]byte(text), name)
	if err != nil {
		return nil, err
	}
	minions := make([]Minion, 0, top.Len())
	for key, content := range top.Pairs() {
		id, entry := value.Str(key), maps.Clone(defaults)
		line := func() int { return document.KeyLine(top, id) }
		switch content := content.(type) {
		case string:
			entry["host"] = setting{content, diag.Place{File: name}}
		case *value.Dict:
			maps.Copy(entry, configOf(document, content))
		default:
			return nil, diag.WithHint(diag.Place{File: name, Line: line()}.Errorf("the entry %s must be an address or a mapping", id),
				"write ID: ADDRESS, or indent host: ADDRESS under the id")
		}
		vars, err := r.variables(entry, commonArgs)
		if err != nil {
			return nil, err
		}
		minions = append(minions, Minion{ID: id, Vars: vars, Roster: path, Line: line})
	}
	return minions, nil
}

// render returns a roster as YAML, and a name for it that tells whether its lines are the file's.
func (r Reader) render(path string) (text, name string, err error) {
	raw, err := r.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = diag.WithHint(err, "name the roster with --roster, or with roster_file in Salt's settings")
	}
	if err != nil {
		return "", "", err
	}
	if raw, err = textfile.Decode(raw); err != nil {
		return "", "", textfile.Failed(path, err)
	}
	text = string(raw)
	renderers := []string{"jinja", "yaml"}
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		renderers = strings.FieldsFunc(first[2:], func(r rune) bool { return strings.ContainsRune("|_ \t\r", r) }) // yaml_jinja is the old spelling
	}
	for _, renderer := range renderers {
		if renderer != "jinja" && renderer != "yaml" && renderer != "json" {
			return "", "", diag.Place{File: path, Line: 1}.Errorf("the renderer %s is not supported, only jinja, yaml and json", renderer)
		}
	}
	if !slices.Contains(renderers, "jinja") || !value.HoldsJinja(text) {
		return text, path, nil
	}
	syntax := jinja.DefaultSyntax()
	syntax.TrimBlocks = false
	result, err := r.Session.Bind(jinja.DictScope(nil)).RenderFile(jinja.File{Path: path, Source: text, Syntax: syntax})
	if jinja.KindOf(err) == jinja.KindUndefined {
		err = diag.WithHint(err, "Salt's own salt, grains, pillar and opts are not available in a roster")
	}
	if err != nil || result.Value == nil {
		return "", path, err
	}
	return value.Str(result.Value), path + " (rendered)", nil
}

// variables maps one entry to Ansible's connection variables.
func (r Reader) variables(entry config, commonArgs []string) (*value.Dict, error) {
	if entry.text("priv") == "agent-forwarding" {
		delete(entry, "priv") // with no key file, the agent's keys are used
	}
	vars := &value.Dict{}
	for _, key := range rosterKeys {
		s := entry[key.name]
		if s.value == nil || s.value == "" {
			continue
		}
		if strings.HasPrefix(value.Str(s.value), "sdb://") {
			return nil, s.place.Errorf("%s is an sdb:// value, which only Salt can look up", key.name)
		}
		if strings.HasPrefix(value.Str(s.value), "-----BEGIN PGP MESSAGE") {
			return nil, s.place.Errorf("%s is encrypted with GPG, which only Salt can open", key.name)
		}
		v, err := key.convert(s.value)
		if err != nil {
			return nil, s.place.Errorf("%s %w", key.name, err)
		}
		vars.Set(key.variable, v)
	}
	if value.Field[bool](vars, "ansible_become") {
		vars.Set("ansible_become_method", "sudo")
		// On a terminal, salt-ssh answers sudo's question with the login password.
		if password, has := vars.Get("ansible_password"); has && value.Field[bool](vars, "ansible_ssh_use_tty") {
			vars.Set("ansible_become_password", password)
		}
	}
	if args := slices.Concat(commonArgs, sshArgs(entry)); len(args) > 0 {
		vars.Set("ansible_ssh_common_args", strings.Join(args, " "))
	}
	r.warnOfUnused(entry)
	return vars, nil
}

func sshArgs(entry config) (args []string) {
	for _, option := range texts(entry["ssh_options"].value) {
		args = append(args, "-o", asWord(option))
	}
	if entry["identities_only"].value == true {
		args = append(args, "-o", "IdentitiesOnly=yes")
	}
	for _, forward := range commaList(entry["remote_port_forwards"].value) {
		args = append(args, "-R", asWord(forward))
	}
	return args
}

var shellWord = once.Regexp(`^([^\s'"\\]|\\.|'[^']*'|"([^"\\]|\\.)*")+$`)

// asWord quotes text for a shell, unless it is one word already.
// Salt puts options on a command line as they are, so a roster brings its own quotes,
// as in ProxyCommand="ssh -W %h:%p jump".
func asWord(text string) string {
	if shellWord().MatchString(text) {
		return text
	}
	return shquote.Quote(text)
}

func (r Reader) warnOfUnused(entry config) {
	known := append(each.Map(rosterKeys, func(key rosterKey) string { return key.name }), "ssh_options", "identities_only", "remote_port_forwards")
	for _, name := range slices.Sorted(maps.Keys(entry)) {
		if !slices.Contains(known, name) {
			message := fmt.Sprintf("the roster key %s has no counterpart in Ansible, and is left out; %s", name, spell.Suggest(name, known))
			r.Warn(entry[name].place, "%s", strings.TrimSuffix(message, "; "))
		}
	}
}

// commaList reads a list, or text with commas.
func commaList(v any) []string {
	items := each.Map(strings.Split(strings.Join(texts(v), ","), ","), strings.TrimSpace)
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

// A converter's error continues a sentence that names the key. It never quotes the value.

func asText(v any) (any, error) {
	if _, isText := v.(string); !isText {
		return nil, diag.WithHint(errors.New("must be text"), "put quotes around it")
	}
	return v, nil
}

func asNumber(v any) (any, error) {
	n, err := strconv.Atoi(value.Str(v))
	if err != nil {
		return nil, errors.New("must be a whole number")
	}
	return n, nil
}

func asSwitch(v any) (any, error) {
	switch strings.ToLower(value.Str(v)) {
	case "true", "1":
		return true, nil
	case "false", "0":
		return false, nil
	}
	return nil, errors.New("must be true or false")
}
