package playbook

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// fewModules knows debug and the actions that the loader treats specially.
type fewModules struct{}

func (fewModules) Prepare(call Call) (Prepared, error) {
	name := fqcn.Short(call.Module)
	if name != "debug" && name != "gather_facts" && !playaction.IsInclude(name) {
		return nil, fmt.Errorf("%w module named %q", content.ErrNotFound, name)
	}
	args, _ := call.Args.(*value.Dict)
	return importCall{name, args.Clone()}, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// loaders unpacks a txtar archive into a new working directory.
func loaders(t *testing.T, archive string) (strict, lenient *Loader) {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	world := must(scope.NewWorld(scope.Options{Files: scope.NewFiles(nil, nil, nil), CacheDir: t.TempDir()}))
	return must(NewLoader(world, fewModules{}, nil, Selection{})), must(NewLenientLoader(world, nil))
}

func names(roles []*Role) string {
	var all []string
	for _, role := range roles {
		all = append(all, role.FullName())
	}
	return strings.Join(all, " ")
}

const threeRoles = `
-- roles/a/defaults/main.yml --
-- roles/b/defaults/main.yml --
-- roles/c/tasks/main.yml --
- import_tasks: more.yml
-- roles/c/tasks/more.yml --
- import_role: {name: a}
-- chosen.yml --
- import_role: {name: "{{ which }}"}
`

func TestBothModesSeeTheSameRoles(t *testing.T) {
	for play, want := range map[string]string{
		"roles: [b, c]": "b c a",
		"tasks: [{import_role: {name: a}}], post_tasks: [{import_role: {name: b}}]":                     "b a",
		"tasks: [{import_role: {name: a}}], handlers: [], pre_tasks: [{import_role: name=b}]":           "b a",
		"vars: {which: a}, tasks: [{import_tasks: chosen.yml, vars: {which: b}}]":                       "b",
		"vars: {which: a}, tasks: [{block: [{import_tasks: chosen.yml}], vars: {which: b}}]":            "b",
		"vars: {which: a}, tasks: [{ansible.legacy.import_tasks: file=chosen.yml}]":                     "a",
		"tasks: [{action: import_role name=b}, {import_role: ~, args: {name: a}}]":                      "b a",
		"tasks: [{block: [debug: ~], always: [{ansible.builtin.import_role: {role: b}}], tags: never}]": "b",
		"tasks: [{import_role: {name: a, public: false}}, {include_role: {name: b}}]":                   "",
	} {
		strict, lenient := loaders(t, threeRoles+"-- site.yml --\n- {hosts: all, "+play+"}")
		run := names(must(strict.Load("site.yml"))[0].Public)
		read := names(must(lenient.PublicRoles(must(lenient.Read("site.yml"))[0], nil)))
		if run != want || read != want {
			t.Errorf("%s: strict %q, lenient %q, want %q", play, run, read, want)
		}
	}
}

func TestOnlyTheStrictModeRefusesWhatCannotRun(t *testing.T) {
	for play, want := range map[string]string{
		"tasks: [{no_such_module: ~}]":             `there is no module named "no_such_module"`,
		"tasks: [{debug: ~, whan: true}]":          `site.yml:1: "whan" is not a keyword of a task`,
		"tasks: [text]":                            "a task must be a mapping, not text",
		"tasks: {debug: ~}":                        "tasks must be a list, not a mapping",
		"tasks: [{always: []}]":                    "rescue and always need a block",
		"tasks: [{block: ~}]":                      "a block needs a list of tasks",
		"tasks: [{block: [], always: [debug: ~]}]": "rescue and always need a block",
		"tasks: [{debug: ~, vars: {a-b: 1}}]":      "'a-b' cannot be the name of a variable",
		"tasks: [{debug: ~, tags: [[a]]}]":         "each of tags must be text, not a list",
		"handlers: [{debug: ~, listen: [1]}]":      "each of listen must be text",
		"handlers: [{include_role: {name: c}}]":    "a handler cannot use include_role",
		"handlers: [block: [block: [debug: ~]]]":   "a block cannot hold another block",
		"collections: {a: b}":                      "each of collections must be text, not a mapping",
		"sudo: true":                               `"sudo" is not a keyword of a play`,
		"strategy: mitogen_linear":                 `the strategy "mitogen_linear" is not supported`,
		"vars_prompt: [{prompt: no name}]":         "needs a name",
	} {
		strict, lenient := loaders(t, threeRoles+"-- site.yml --\n- {hosts: all, roles: [a], "+play+"}")
		if _, err := strict.Load("site.yml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", play, err, want)
		}
		if got := names(must(lenient.PublicRoles(must(lenient.Read("site.yml"))[0], []string{"b"}))); got != "a b" {
			t.Errorf("%s: the lenient loader found %q", play, got)
		}
	}
}

func TestAMisspeltKeyOfARoleIsRefused(t *testing.T) {
	strict, _ := loaders(t, "-- site.yml --\n- {hosts: all, roles: [r]}\n-- roles/r/meta/main.yml --\nbecome: true\ndependecies: [c]")
	const want = `main.yml:2: "dependecies" is not a key of a role's meta file`
	if _, err := strict.Load("site.yml"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// doubling returns 30 files, each of which names the next twice.
func doubling(file, line, last string) (archive string) {
	for i := range 30 {
		archive += fmt.Sprintf("-- "+file+" --\n", i) + strings.Repeat(fmt.Sprintf(line+"\n", i+1), 2)
	}
	return archive + fmt.Sprintf("-- "+file+" --\n%s\n", 30, last)
}

func TestCyclesAndImportsThatMultiplyAreRefused(t *testing.T) {
	const withRole = "-- site.yml --\n- {hosts: all, roles: [r0]}\n"
	for want, archive := range map[string]string{
		"more plays and imports than the limit of 10000": "-- site.yml --\n- import_playbook: p0.yml\n" +
			doubling("p%d.yml", "- import_playbook: p%d.yml", "- hosts: all"),
		"more tasks than the limit of 200000": "-- site.yml --\n- {hosts: all, tasks: [import_tasks: t0.yml]}\n" +
			doubling("t%d.yml", "- import_tasks: t%d.yml", "- debug:"),
		"more roles than the limit of 10000": withRole + doubling("roles/r%d/tasks/main.yml", "- import_role: {name: r%d}", ""),
		"r0 has more than 10000 direct and indirect dependencies": withRole + strings.NewReplacer("]\ndependencies: [", ", ").Replace(
			doubling("roles/r%d/meta/main.yml", "dependencies: [r%d]", "")),
		"roles depend on each other: r0 -> r1 -> r0": withRole +
			"-- roles/r0/meta/main.yml --\ndependencies: [r1]\n-- roles/r1/meta/main.yml --\ndependencies: [r0]",
		"main.yml imports itself": withRole + "-- roles/r0/tasks/main.yml --\n- import_role: {name: r0}",
		"site.yml imports itself": "-- site.yml --\n- import_playbook: site.yml",
	} {
		strict, _ := loaders(t, archive)
		if _, err := strict.Load("site.yml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestUsesOfARoleShareItsDefinition(t *testing.T) {
	strict, _ := loaders(t, `
-- site.yml --
- {hosts: all, vars: {base: a}, roles: [{role: fixed, n: 1}, varying]}
- {hosts: all, vars: {base: b}, roles: [{role: fixed, n: 2}, varying]}
-- roles/fixed/meta/main.yml --
dependencies: [c]
-- roles/varying/meta/main.yml --
dependencies: [middle]
-- roles/middle/meta/main.yml --
dependencies: ["{{ base }}"]`+threeRoles)
	plays := must(strict.Load("site.yml"))
	first, second := plays[0].Named, plays[1].Named
	if first[0].roleDefinition != second[0].roleDefinition || first[0].ref.params == second[0].ref.params {
		t.Error("two uses of a role must share its definition, and not their parameters")
	}
	if got := fmt.Sprint(first[1].dependencyNames, second[1].dependencyNames); got != "[a middle] [b middle]" {
		t.Errorf("a templated dependency gave %s", got)
	}
}

func TestVariablesInsideARole(t *testing.T) {
	strict, _ := loaders(t, `
-- site.yml --
- {hosts: all, roles: [{role: app, param: 1, become: true, vars: {entry: 1}}, last], tasks: [debug: ~]}
-- roles/app/meta/main.yml --
dependencies: [{src: 'https://example.invalid/base.git'}]
-- roles/app/defaults/main.yml --
{low: app, parent: app}
-- roles/base/defaults/main.yml --
low: base
-- roles/base/tasks/main.yml --
- debug:
-- roles/last/defaults/main.yml --
{low: last, parent: last}
`)
	play := must(strict.Load("site.yml"))[0]
	const seen = `{{ [low, parent, param is defined, entry is defined, become is defined, role_name | default(0),
		ansible_search_path[:-1][:2] | map('basename') | list, ansible_dependent_role_names] }}`
	var got []string
	for _, task := range Tasks(play.Sections[1]) {
		s := must(strict.world.Scope("", task.Variables(play.Variables(play.Public))))
		got = append(got, value.Repr(must(s.Render(value.Trusted(seen, "", 0)))))
	}
	want := "['base', 'app', True, True, False, 'base', ['base', 'app'], ['base']]\n" +
		"['last', 'last', False, False, False, 0, [], ['base']]"
	if strings.Join(got, "\n") != want {
		t.Errorf("got %q", got)
	}
}

func TestAnIncludeKeepsTheFileThatItFirstFinds(t *testing.T) {
	strict, _ := loaders(t, "-- site.yml --\n- {hosts: all, tasks: [include_tasks: {file: made.yml}]}")
	play := must(strict.Load("site.yml"))[0]
	include := Tasks(play.Sections[1])[0]
	wanted := Inclusion{Args: value.DictOf("file", "made.yml")}
	if _, _, err := strict.Include(play, include, wanted, nil); err == nil {
		t.Fatal("a file that is not there yet was included")
	}
	for _, count := range []int{1, 2} {
		if err := os.WriteFile("made.yml", []byte(strings.Repeat("- debug:\n", count)), 0o600); err != nil {
			t.Fatal(err)
		}
		if steps, _, err := strict.Include(play, include, wanted, nil); len(steps) != 1 || err != nil {
			t.Errorf("got %d steps and %v, want 1", len(steps), err)
		}
	}
}
