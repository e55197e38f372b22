package setting

import (
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func configOf(t *testing.T, env map[string]string) *ansiblecfg.Config {
	t.Helper()
	config, err := ansiblecfg.Load(ansiblecfg.Options{NoFile: true, LookupEnv: func(name string) (string, bool) {
		text, isSet := env[name]
		return text, isSet
	}})
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// ansibleConfig returns what ansible-config prints, with no file and no variable but HOME.
func ansibleConfig(t *testing.T, home string, args ...string) any {
	t.Helper()
	command := exec.Command(filepath.Join(testenv.Ansible(t), "ansible-config"), append(args, "--format", "json")...)
	command.Dir, command.Env = home, []string{"HOME=" + home, "LANG=C.UTF-8", "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false"}
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	parsed, err := value.ParseJSON(string(out))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// builtIn lists ansible-core's plugins that have settings, and whose work is done here without Python.
const builtIn = `connection.ssh connection.local shell.sh become.sudo become.su callback.default cache.jsonfile
	vars.host_group_vars inventory.constructed inventory.script inventory.yaml`

// definitions returns Ansible's settings and the options of the plugins that are built in, by our names.
func definitions(t *testing.T, home string) *value.Dict {
	all, _ := ansibleConfig(t, home, "list", "--type", "all").(*value.Dict)
	plugins := value.Field[*value.Dict](all, "PLUGINS")
	all.Delete("PLUGINS")
	all.Delete("GALAXY_SERVERS")
	for plugin := range strings.FieldsSeq(builtIn) {
		kind, name, _ := strings.Cut(plugin, ".")
		for option, definition := range value.Field[*value.Dict](value.Field[*value.Dict](plugins, strings.ToUpper(kind)), name).All() {
			sources, _ := definition.(*value.Dict)
			if sources.Has("env") || sources.Has("ini") || sources.Has("vars") { // the others are arguments
				all.Set(plugin+"."+option, definition)
			}
		}
	}
	return all
}

func sourcesIn(definition *value.Dict, kind string) (names []string) {
	listed, _ := definition.Get(kind)
	items, _ := value.Items(listed)
	for _, item := range items {
		source, _ := item.(*value.Dict)
		name := value.Field[string](source, "name")
		if kind == "ini" {
			name = value.Field[string](source, "section") + "." + value.Field[string](source, "key")
		}
		names = append(names, name)
	}
	if kind != "vars" {
		slices.Reverse(names)
	}
	return names
}

func TestTableHasExactlyAnsiblesSettings(t *testing.T) {
	home := t.TempDir()
	all, config := definitions(t, home), configOf(t, map[string]string{"HOME": home})
	if all.Len() != len(All()) {
		t.Errorf("Ansible has %d settings, and the table %d", all.Len(), len(All()))
	}
	for name, v := range all.All() {
		row, err := Find(name)
		if err != nil {
			t.Error(err)
			continue
		}
		definition, _ := v.(*value.Dict)
		for kind, ours := range map[string][]string{"env": row.Sources.Env, "ini": row.Sources.INI, "vars": row.Vars} {
			if theirs := sourcesIn(definition, kind); !slices.Equal(ours, theirs) {
				t.Errorf("%s: %s is %v, want %v", name, kind, ours, theirs)
			}
		}
		want, _ := definition.Get("default")
		if got, _, err := row.Value(config); strings.Contains(name, ".") && (err != nil || !value.Equal(got, want)) {
			t.Errorf("%s: the default is %s (%v), want %s", name, value.Repr(got), err, value.Repr(want))
		}
	}
}

func TestDefaultsAreAnsibles(t *testing.T) {
	home := t.TempDir()
	config := configOf(t, map[string]string{"HOME": home, "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false"})
	dumped, _ := value.Items(ansibleConfig(t, home, "dump"))
	compared := 0
	for _, item := range dumped {
		entry, _ := item.(*value.Dict)
		row, err := Find(value.Field[string](entry, "name"))
		// Ansible makes a new directory for each run, and its table of network devices is no value of ours.
		if err != nil || row.Name == "DEFAULT_LOCAL_TMP" || row.Name == "CONNECTION_FACTS_MODULES" {
			continue
		}
		compared++
		want, _ := entry.Get("value")
		if got, _, err := row.Value(config); err != nil || !value.Equal(got, want) {
			t.Errorf("%s is %s (%v), want %s", row.Name, value.Repr(got), err, value.Repr(want))
		}
	}
	if compared < 200 {
		t.Errorf("compared only %d settings", compared)
	}
}

func TestEachRowIsClassed(t *testing.T) {
	for _, row := range All() {
		if !slices.Contains([]Class{Honoured, NoEffect, Warned, Refused}, row.Class) || (row.Note == "") != (row.Class == Honoured) ||
			!slices.Contains([]Area{General, Variables, Inventory, Modules, Access, Host, Playbook, Text}, row.Area) {
			t.Errorf("%s is under [%s] %s: %s", row.Name, row.Area, row.Class, row.Note)
		}
		if row.Area == General && slices.Contains(unsupported(), row) {
			t.Errorf("no program would name %s", row.Name)
		}
	}
}

func TestCheckNamesWhatIsNotHeeded(t *testing.T) {
	for _, row := range unsupported() {
		for _, name := range row.Sources.Env {
			check := func(text string, area Area) (string, error) {
				var said strings.Builder
				err := Check(configOf(t, map[string]string{name: text}), slog.New(slog.NewTextHandler(&said, nil)), area)
				return said.String(), err
			}
			said, err := check(map[bool]string{true: "no", false: "1"}[row.Sources.Default == "True"], row.Area)
			if row.Class == Refused && (err == nil || diag.Hint(err) != row.Note) || row.Class == Warned && strings.Count(said, name) != 1 {
				t.Errorf("%s is %s, but gave %q and %v", name, row.Class, said, err)
			}
			if said, err := check("1", General); said != "" || err != nil {
				t.Errorf("%s gave %q and %v in another area", name, said, err)
			}
			for _, text := range append(slices.Clone(row.harmless), row.Sources.Default) {
				if said, err := check(text, row.Area); !strings.Contains(text, "{home}") && (said != "" || err != nil) {
					t.Errorf("%s=%s gave %q and %v", name, text, said, err)
				}
			}
		}
	}
}

func TestVariablesOutrankSettingsAndGetTheirType(t *testing.T) {
	config := configOf(t, map[string]string{"ANSIBLE_NO_TARGET_SYSLOG": "true"})
	for given, want := range map[any]any{"off": false, "Yes": true, 0: false, nil: true} {
		got, err := Named("DEFAULT_NO_TARGET_SYSLOG").ForHost(config, func(...string) (any, bool, error) { return given, given != nil, nil })
		if got != want || err != nil {
			t.Errorf("%v gave %v and %v", given, got, err)
		}
	}
	warnings := VariableWarnings(func(names ...string) (any, bool, error) {
		return value.NewList("pypy"), names[0] == "ansible_interpreter_python_fallback", nil
	})
	if len(warnings) != 1 || !strings.Contains(warnings[0], "ansible_interpreter_python_fallback is ignored") {
		t.Errorf("got %q", warnings)
	}
}
