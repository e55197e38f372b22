package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// shortcutCase is a line of testdata/shortcuts/cases.txt.
type shortcutCase struct{ line, spared, call, change, keywords string }

func shortcutCases(t *testing.T) (cases []shortcutCase) {
	for line := range strings.Lines(readText(t, "testdata/shortcuts/cases.txt")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var fields [4]string
		for i, field := range strings.SplitN(line, "|", len(fields)) {
			fields[i] = strings.TrimSpace(field)
		}
		cases = append(cases, shortcutCase{line, fields[0], fields[1], fields[2], fields[3]})
	}
	return cases
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// tasks returns three tasks that set up the case, call the module from a namespace, and look at the host.
// The call is a loop, since an item's result holds the invocation.
func (c shortcutCase) tasks(namespace string) string {
	return fmt.Sprintf(`
    - shell: %q
    - {ansible.%s.%s, loop: [1], register: call, ignore_errors: true, %s}
    - shell: cat - /var/lib/dpkg/status /var/lib/apt/extended_states /var/lib/apt/{m,lists/*_*,hooked} | md5sum; ls /run/seen >&2
      args: {executable: /bin/bash, stdin: "invocation: {{ call.results[0].invocation | default({}) | to_json }}"}`,
		"set -e; reset-packages; "+cmp.Or(c.change, "true")+"; rm -f /run/seen/*", namespace, c.call, c.keywords)
}

// TestShortcutsMatchTheModules runs each case twice: with ansible-core's module, and with a copy of it in the
// project's library, which gets no shortcut. The results, the log lines and the packages afterwards must be the same.
func TestShortcutsMatchTheModules(t *testing.T) {
	for name, ansible := range map[string]func(testing.TB) string{"current": testenv.Ansible, "old": testenv.OldAnsible} {
		t.Run(name, func(t *testing.T) {
			machine, sh, cases := testenv.NewMachine(t), newShell(t), shortcutCases(t)
			machine.Shell(readText(t, "testdata/shortcuts/prepare.sh"))
			roots, _ := filepath.Glob(filepath.Join(ansible(t), "../lib/python3*/*-packages/ansible"))
			sh.output("mkdir library; cp " + roots[0] + "/modules/{apt,package_facts,service_facts}.py library")
			play := "- hosts: all\n  become: true\n  gather_facts: false\n  tasks:"
			for _, c := range cases {
				play += c.tasks("builtin") + c.tasks("legacy")
			}
			sh.write("site.yml", play)
			const recordsOfTasks = 4
			playRun := "play-run -T 60 site.yml -i " + machine.Inventory + " --ansible-root " + roots[0]
			records := sh.records(playRun)
			if len(records) != 2*recordsOfTasks*len(cases) {
				t.Fatalf("the play ended early, with %s", value.Repr(records[len(records)-1]))
			}
			for i, c := range cases {
				c.compare(t, records[2*i*recordsOfTasks:], records[(2*i+1)*recordsOfTasks:])
			}
			for _, module := range []string{"apt", "package_facts"} {
				const log = "journalctl --sync; journalctl -o cat -t ansible-ansible."
				got, want := machine.Shell(log+"builtin."+module), machine.Shell(log+"legacy."+module)
				sh.write("got", got)
				sh.write("want", want)
				if got != want || !strings.Contains(got, "Invoked with") {
					t.Errorf("%s logged other lines, or none:\n%s", module, sh.run("diff got want").stdout)
				}
			}
			machine.Shell("/usr/local/bin/reset-packages; rm -f /run/seen/*")
			sh.write("site.yml", "[{hosts: all, become: true, gather_facts: false, tasks: [ansible.builtin.apt: {name: plain}]}]")
			sh.output(playRun + " --no-reuse")
			if seen := machine.Shell("ls /run/seen"); !strings.HasPrefix(seen, "cache\nlibrary\n") {
				t.Errorf("--no-reuse took a shortcut, and only these steps: %s", seen)
			}
		})
	}
}

func (c shortcutCase) compare(t *testing.T, quick, slow []*value.Dict) {
	const item, look = 1, 3
	resultOf := func(record *value.Dict) *value.Dict { return value.Field[*value.Dict](record, "result") }
	if got, want := steadyPart(resultOf(quick[item])), steadyPart(resultOf(slow[item])); got != want {
		t.Errorf("%s\ngot  %.1500s\nwant %.1500s", c.line, got, want)
	}
	after, slowAfter := resultOf(quick[look]), resultOf(slow[look])
	if value.Field[string](after, "stdout") != value.Field[string](slowAfter, "stdout") {
		t.Errorf("%s\nthe invocation differs, or the packages or their marks afterwards", c.line)
	}
	spared := "none"
	for _, step := range []string{"mark", "cache", "library"} {
		if !strings.Contains(value.Field[string](after, "stderr"), step) && strings.Contains(value.Field[string](slowAfter, "stderr"), step) {
			spared = strings.Replace(step, "library", "all", 1)
		}
	}
	if spared != c.spared {
		t.Errorf("%s\nit spared %s", c.line, spared)
	}
}

// steadyPart leaves out of a result the time and speed of an update, process ids, the frames of a traceback, the
// module's namespace, apt's random wait before a retry, and a list that Python prints in a random order.
func steadyPart(result *value.Dict) string {
	if value.Field[bool](result, "cache_updated") {
		result.Delete("cache_update_time")
	}
	if stderr := value.Field[string](result, "module_stderr"); stderr != "" {
		result.Set("module_stderr", regexp.MustCompile(`(?m)^  .*\n`).ReplaceAllString(stderr, ""))
	}
	return regexp.MustCompile(`ansible\.(builtin|legacy)\.|Fetched .*?B/s\)|process \d+|Sleeping for \d+|following list: \[.*?\]`).ReplaceAllString(value.Repr(result), "")
}
