package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// Each layer must beat the one below it, and be named as the origin, for a flag of each type.
func TestAdjacentSettingLayers(t *testing.T) {
	t.Parallel()
	type flag struct{ name, ansibleKey, ansibleEnv, low, high string }
	type layer struct {
		name, origin string
		set          func(sh *shell, f flag, text string) (args string)
	}
	inFile := func(path, format string) func(*shell, flag, string) string {
		return func(sh *shell, f flag, text string) string {
			sh.output(fmt.Sprintf("mkdir -p conf/config.d; printf '"+format+"' >> %s", f.name, text, path))
			return ""
		}
	}
	inEnvironment := func(variable func(flag) string) func(*shell, flag, string) string {
		return func(sh *shell, f flag, text string) string {
			sh.env = append(sh.env, variable(f)+"="+text)
			return ""
		}
	}
	layers := []layer{
		{"default", "default", func(*shell, flag, string) string { return "" }},
		{"ansible.cfg", "/ansible.cfg:2", func(sh *shell, f flag, text string) string {
			sh.write("ansible.cfg", "[defaults]\n"+f.ansibleKey+" = "+text+"\n")
			return ""
		}},
		{"ANSIBLE", "ANSIBLE_", inEnvironment(func(f flag) string { return f.ansibleEnv })},
		{"config.yml", "/conf/config.yml:1", inFile("conf/config.yml", `%s: %s\n`)},
		{"first drop-in", "/10.yml:1", inFile("conf/config.d/10.yml", `%s: %s\n`)},
		{"second drop-in", "/20.yml:1", inFile("conf/config.d/20.yml", `%s: %s\n`)},
		{"include", "/conf/more.yml:1", func(sh *shell, f flag, text string) string {
			sh.write("conf/config.yml", "include: m*.yml\n")
			return inFile("conf/more.yml", `%s: %s\n`)(sh, f, text)
		}},
		{"fleetpipe.yml", "/fleetpipe.yml:1", inFile("fleetpipe.yml", `%s: %s\n`)},
		{"its section", "/fleetpipe.yml:3", inFile("fleetpipe.yml", `remote-exec:\n  %s: %s\n`)},
		{"FLEETPIPE", "FLEETPIPE_", inEnvironment(func(f flag) string {
			return "FLEETPIPE_" + strings.ToUpper(strings.ReplaceAll(f.name, "-", "_"))
		})},
		{"flag", "flag --", func(_ *shell, f flag, text string) string { return " --" + f.name + "=" + text }},
	}
	flags := []flag{
		{"forks", "forks", "ANSIBLE_FORKS", "7", "9"},
		{"user", "remote_user", "ANSIBLE_REMOTE_USER", "ana", "bo"},
		{"timeout", "timeout", "ANSIBLE_TIMEOUT", "30", "10"},
		{"host-key-checking", "host_key_checking", "ANSIBLE_HOST_KEY_CHECKING", "true", "false"},
	}
	for i, upper := range layers[1:] {
		t.Run(upper.name+" over "+layers[i].name, func(t *testing.T) {
			for _, f := range flags {
				sh := newShell(t)
				args := layers[i].set(sh, f, f.low) + upper.set(sh, f, f.high)
				got := sh.output(fmt.Sprintf(`remote-exec --config-dir conf --show-config%s -r --jq '.settings["%s"] | .value, .origin'`, args, f.name))
				if text, origin, _ := strings.Cut(got, "\n"); text != f.high || !strings.Contains(origin, upper.origin) {
					t.Errorf("%s is %q, want %s from %s", f.name, got, f.high, upper.origin)
				}
			}
		})
	}
}
