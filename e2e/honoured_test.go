package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/setting"
)

// probe is a command whose output shows that a setting has had its effect.
type probe struct{ value, command, want string }

func readProbes(t *testing.T) map[string]probe {
	text, err := os.ReadFile("testdata/honoured/probes.txt")
	if err != nil {
		t.Fatal(err)
	}
	probes := map[string]probe{}
	for line := range strings.Lines(string(text)) {
		if columns := strings.Split(strings.TrimSpace(line), " :: "); len(columns) == 4 && line[0] != '#' {
			for name := range strings.FieldsSeq(columns[0]) {
				probes[name] = probe{columns[1], columns[2], columns[3]}
			}
		}
	}
	return probes
}

// Each honoured setting must have its effect from every one of its sources, and not have it otherwise.
// Package access has the same test for those that it reads.
func TestHonouredSettingsHaveTheirEffect(t *testing.T) {
	t.Parallel()
	project, err := txtar.ParseFile("testdata/honoured/project.txt")
	if err != nil {
		t.Fatal(err)
	}
	probes := readProbes(t)
	for _, row := range setting.All() {
		p, hasProbe := probes[row.Name]
		if needsProbe := row.Class == setting.Honoured && row.Area != setting.Host; needsProbe != hasProbe {
			t.Errorf("%s is %s; whether probes.txt has it: %v", row.Name, row.Class, hasProbe)
		}
		if !hasProbe {
			continue
		}
		t.Run(row.Name, func(t *testing.T) {
			t.Parallel()
			for source, set := range sourcesOf(row, p.value) {
				sh := newShell(t).withAnsible()
				for _, file := range project.Files {
					sh.write(file.Name, string(file.Data))
				}
				set(sh)
				output := sh.run("exec 2>&1; . ./helpers.sh; " + p.command).stdout
				if strings.Contains(output, p.want) == (source == "nothing") {
					t.Errorf("set by %s, and looking for %q in:\n%s", source, p.want, output)
				}
			}
		})
	}
}

// sourcesOf returns each way to give a setting a value, and the way that gives it none.
func sourcesOf(row *setting.Row, text string) map[string]func(*shell) {
	sources := map[string]func(*shell){"nothing": func(*shell) {}}
	for _, name := range row.Sources.Env {
		sources[name] = func(sh *shell) { sh.env = append(sh.env, name+"="+text) }
	}
	for _, name := range row.Sources.INI {
		section, key, _ := strings.Cut(name, ".")
		sources[name] = func(sh *shell) { sh.write("ansible.cfg", "["+section+"]\n"+key+" = "+text+"\n") }
	}
	for _, name := range row.Vars {
		if name == "ansible_deprecation_warnings" {
			continue // Ansible lists it, but shows a module's deprecations all the same
		}
		sources[name] = func(sh *shell) { sh.write("host_vars/h.yml", name+": "+text+"\n") }
	}
	if len(sources) == 1 {
		sources["its file"] = func(sh *shell) { sh.write("ansible.cfg", "") }
	}
	return sources
}

func TestEveryFlagOfAnsiblePlaybookIsTaken(t *testing.T) {
	t.Parallel()
	sh := newShell(t).withAnsible()
	// A line of the help lists the spellings of one flag, and then names its value if it takes one.
	flags := regexp.MustCompile(`(?m)^  (-[-\w]+(?:(?: [A-Z_]+)?, -[-\w]+)*)( [A-Z_]+)?`).FindAllStringSubmatch(sh.output("ansible-playbook --help"), -1)
	if len(flags) < 30 {
		t.Fatalf("found only %d flags in the help", len(flags))
	}
	var spellings []string
	for _, flag := range flags {
		spellings = append(spellings, regexp.MustCompile(`-[-\w]+`).FindAllString(flag[1], -1)...)
	}
	for _, flag := range flags {
		for _, spelling := range regexp.MustCompile(`-[-\w]+`).FindAllString(flag[1], -1) {
			given := ""
			if flag[2] != "" {
				given = " 1"
			}
			whole := sh.output("play-run --show-config " + spelling + given)
			if short := shortestPrefix(spelling, spellings); sh.output("play-run --show-config "+short+given) != whole {
				t.Errorf("%s is not taken for %s", short, spelling)
			}
		}
	}
}

// shortestPrefix returns the least of a long flag that no other flag starts with.
func shortestPrefix(flag string, all []string) string {
	length := len("--x")
	for _, other := range all {
		for other != flag && length < len(flag) && strings.HasPrefix(other, flag[:length]) {
			length++
		}
	}
	return flag[:min(length, len(flag))]
}
