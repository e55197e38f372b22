package play_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/play"
)

// FuzzLoad checks that any playbook is either outlined or refused with the name of a file.
func FuzzLoad(f *testing.F) {
	for _, tasks := range []string{
		"[{name: a, debug: msg=x, loop: [1], loop_control: {label: y}, tags: 'a, b', register: r}]",
		"[{block: [meta: noop], rescue: [fail: ], always: [], when: [1], vars: {a: 1}}]",
		"[{action: {module: debug a=b, args: {c: d}}}, local_action: raw x, action: '{{ m }} k=v']",
		"[{include_role: {name: r, apply: {tags: x}}, with_items: 1}, import_tasks: site.yml, import_role: name=.]",
	} {
		f.Add("- {hosts: all, gather_facts: false, vars_prompt: [name: v], order: sorted, tasks: " + tasks + ", handlers: " + tasks + "}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "(") {
			t.Skip("a lookup could run a command")
		}
		path := filepath.Join(t.TempDir(), "site.yml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		playbook, err := play.Load(hosts(1), play.Options{Playbooks: []string{path}})
		if err == nil {
			_, err = playbook.Outline(true)
		}
		if err != nil && !strings.Contains(err.Error(), "/") {
			t.Errorf("no file in the error: %v", err)
		}
	})
}
