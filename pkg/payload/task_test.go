package payload

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// builderWith returns a builder that sees only the Ansible in the directory bin, if any.
func builderWith(t testing.TB, bin string) *Builder {
	t.Helper()
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("FLEETPIPE_CACHE_DIR", t.TempDir())
	builder, err := NewBuilder(Options{PlaybookDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	return builder
}

func yaml(t testing.TB, text string) any {
	t.Helper()
	parsed, err := yaml11.Parse([]byte(text), "test.yml", yaml11.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// scopeOf returns a host with the variables in a YAML text, and with facts.
func scopeOf(t testing.TB, variables string, facts ...any) *vars.Scope {
	t.Helper()
	host := &record.Record{Host: "h", Facts: value.DictOf(facts...)}
	for name, definition := range yaml(t, "{"+variables+"}").(*value.Dict).All() {
		host.Define(name, definition)
	}
	stream, err := vars.Open(func(yield func(*record.Record, error) bool) { yield(host, nil) }, vars.Options{})
	if err != nil {
		t.Fatal(err)
	}
	world, err := stream.World()
	if err != nil {
		t.Fatal(err)
	}
	result, err := world.Scope(host.Host, &scope.TaskVars{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func prepare(t testing.TB, b *Builder, module, args string) *Task {
	t.Helper()
	task, err := b.Prepare(Call{Module: module, Args: yaml(t, args)})
	if err != nil {
		t.Fatal(err)
	}
	return task
}

// built returns the job or result as JSON, or the error's text.
func built(task *Task, run Run) string {
	job, outcome, err := task.Build(run)
	if err != nil {
		return err.Error()
	}
	text, _ := json.Marshal(outcome.Result)
	if job != nil {
		text, _ = json.Marshal(job)
	}
	return string(text)
}

func wantIn(t *testing.T, label, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s:\n got %s\nwant %s", label, got, want)
	}
}

func TestAccessVariables(t *testing.T) {
	task := prepare(t, builderWith(t, ""), "raw", "id")
	keywords := record.Access{Connection: record.Connection{User: "keyword"}}
	for variables, want := range map[string]string{
		"":                `"connection":{"user":"keyword"}`,
		"ansible_user: ~": `"connection":{"user":"keyword"}`,
		"ansible_ssh_user: old, ansible_user: new":                                     `"user":"old"`,
		"ansible_port: '{{ 20 + 2 }}', ansible_ssh_pass: 123":                          `"port":22,"user":"keyword","password":"123"`,
		"ansible_connection: ansible.builtin.paramiko_ssh":                             `"type":"ssh"`,
		"ansible_host_key_checking: 'no', ansible_timeout: '3'":                        `"host_key_checking":false,"timeout":3`,
		"ansible_become: 'yes', ansible_sudo_pass: a, ansible_su_user: b":              `"become":{"enabled":true,"password":"a"}`,
		"ansible_become_method: su, ansible_sudo_pass: a, ansible_su_user: b":          `"become":{"method":"su","user":"b"}`,
		"ansible_become_pass: '{{ locked }}', ansible_become_user: app":                `"become":{"user":"app"}`,
		"ansible_become_pass: '{{ locked }}', ansible_become: true":                    "ansible_become_password: ",
		"ansible_connection: local, ansible_password: '{{ unused }}', ansible_port: x": `"type":"local"`,

		"ansible_connection: winrm":      "the connection type winrm is not supported",
		"ansible_shell_type: powershell": "ansible_shell_type=powershell is not supported",
		"ansible_port: 70000":            "ansible_port: must be a whole number up to 65535",
		"ansible_become: maybe":          "ansible_become: must be true or false",
		"ansible_host: [a]":              "ansible_host: must be a single value",
	} {
		wantIn(t, variables, built(task, Run{Scope: scopeOf(t, variables), Access: keywords}), want)
	}
	reported := scopeOf(t, "", "ansible_host", "elsewhere", "ansible_python_interpreter", "other")
	wantIn(t, "facts", built(task, Run{Scope: reported}), `"connection":{}`)
	delegated := Run{Scope: scopeOf(t, "ansible_port: 1, ansible_user: own"), Delegate: "d", DelegateScope: scopeOf(t, "ansible_port: 2")}
	wantIn(t, "delegation", built(task, delegated), `"connection":{"port":2},"delegate":"d"`)
}

func TestLayersOfArguments(t *testing.T) {
	builder := builderWith(t, testenv.Ansible(t))
	task, err := builder.Prepare(Call{
		Module: "consul_role", Collections: []string{"community.general"},
		Args: yaml(t, "a=task b={{ omit }}"), BaseArgs: yaml(t, "'{{ base }}'"),
	})
	if err != nil {
		t.Fatal(err)
	}
	run := Run{Scope: scopeOf(t, "base: {a: base, c: base}"), ModuleDefaults: []any{
		yaml(t, "{community.general.consul_role: {replaced: outer}, ping: {data: '{{ undefined_name }}'}}"),
		yaml(t, "[{community.general.consul_role: {a: '{{ overridden }}', b: own, c: own, d: own}}, {group/community.general.consul: {d: group, e: group}}]"),
	}}
	wantIn(t, "arguments", built(task, run), `"args":{"d":"own","e":"group","a":"task","c":"base"}`)
	run.ModuleDefaults = []any{yaml(t, "group/absent: {}")}
	wantIn(t, "an unknown group", built(task, run), "module_defaults of group/absent: there is no such action group")
	run.ModuleDefaults = []any{yaml(t, "pign: {}")}
	wantIn(t, "an unknown module", built(task, run), `module_defaults of pign: there is no module named "pign"`)
}

func TestEnvironment(t *testing.T) {
	builder := builderWith(t, testenv.Ansible(t))
	run := Run{Scope: scopeOf(t, "proxy: {A: outer, B: true}"), Environment: []any{yaml(t, "'{{ proxy }}'"), yaml(t, "[{A: 1, C: '{{ omit }}'}]")}}
	wantIn(t, "levels", built(prepare(t, builder, "ping", ""), run), `"environment":{"A":"1","B":"True"}`)
	run.Environment = []any{yaml(t, "[{A: 1}, no dict]")}
	wantIn(t, "text", built(prepare(t, builder, "ping", ""), run), `"environment":{"A":"1"}`)
	run.Environment = []any{yaml(t, "{PATH: '{{ ansible_env.PATH }}:/opt', A: 1}")}
	wantIn(t, "before facts", built(prepare(t, builder, "ping", ""), run), `"environment":{"A":"1"}`)
	run.Environment = []any{yaml(t, "{PATH: '{{ undefined_name }}:/opt'}")}
	wantIn(t, "undefined", built(prepare(t, builder, "ping", ""), run), "environment: ")
}

func TestBackends(t *testing.T) {
	builder := builderWith(t, testenv.Ansible(t))
	defaults := []any{yaml(t, "{apt: {update_cache: true}}")}
	for _, c := range []struct{ module, args, fact, want, wantArgs string }{
		{"package", "name=a", "apt", `"modules":{"ansible.legacy.apt":`, `{"update_cache":true,"name":"a"}`},
		{"package", "name=a use=dnf5", "apt", `"modules":{"ansible.legacy.dnf5":`, `{"name":"a"}`},
		{"package", "name=a", "zypper", `community.general.plugins.modules.zypper`, `{"name":"a"}`},
		{"package", "name=a", "command", `"fact":"pkg_mgr"`, `{"name":"a"}`},
		{"yum", "name=a", "dnf5", `"modules":{"ansible.legacy.dnf5":`, `{"name":"a"}`},
		{"dnf", "name=a use_backend=dnf4", "dnf5", `"modules":{"ansible.legacy.dnf":`, `{"name":"a"}`},
		{"service", "name=a sleep=1", "systemd", `"modules":{"ansible.legacy.systemd":`, `{"name":"a"}`},
		{"service", "name=a sleep=1", "upstart", `"modules":{"ansible.legacy.service":`, `{"name":"a","sleep":"1"}`},
	} {
		scope := scopeOf(t, "", "ansible_pkg_mgr", c.fact, "ansible_service_mgr", c.fact)
		got := built(prepare(t, builder, c.module, c.args), Run{Scope: scope, ModuleDefaults: defaults})
		wantIn(t, c.module+" on "+c.fact, got, c.want)
		wantIn(t, c.module+" on "+c.fact, got, `"args":`+c.wantArgs)
	}
}

func TestActionsThatNeedNoHost(t *testing.T) {
	builder := builderWith(t, "")
	for _, c := range []struct{ module, args, want string }{
		{"debug", "", `"msg":"Hello world!"`},
		{"debug", "var=n+1", `"n+1":4`},
		{"debug", "var={{ name }}", `"n":3`},
		{"debug", "var=absent", `"absent":"\u003c\u003c error 1 - 'absent' is undefined \u003e\u003e"`},
		{"debug", "var=partial", `"partial":{"a":3,"b":["\u003c\u003c error 1 - 'absent' is undefined \u003e\u003e",1]}`},
		{"debug", "var={{ reported }}", "untrusted template or expression"},
		{"debug", "var={{ n }}", "untrusted template or expression"},
		{"debug", "var=omit", `Omit`},
		{"debug", "var=n msg=a", "mutually exclusive: msg|var"},
		{"debug", "verbosity=1", `"skipped":true`},
		{"debug", "msg=two words", "does not support raw params"},
		{"debug", "mgs=a", "Unsupported parameters for (debug) module: mgs"},
		{"assert", "that: [n == 3, n == 4]", `"evaluated_to":false,"assertion":"n == 4","msg":"Assertion failed"`},
		{"assert", "{that: '{{ n == 3 }}', success_msg: [a]}", `"msg":["a"]`},
		{"assert", "that: '{{ checks }}'", `"assertion":false`},
		{"assert", `that: "'{{ name }}' == 'x'"`, `"evaluated_to":false`},
		{"assert", "{that: false, msg: alias, fail_msg: name}", `"msg":"alias"`},
		{"assert", "that: absent", "'absent' is undefined"},
		{"assert", `"{{ {'that': name} }}"`, "untrusted template or expression"},
		{"set_fact", "'{{ name }}_2': yes", `"ansible_facts":{"n_2":true}`},
		{"set_fact", "a=1 cacheable=yes", `{"ansible_facts":{"a":"1"},"failed"`},
		{"set_fact", "a-b: 1", "Invalid variable name 'a-b'"},
		{"set_fact", "a=two words", `{"a":"two","_raw_params":"words"}`},
		{"set_fact", "", "No key/value pairs"},
	} {
		scope := scopeOf(t, "n: 3, name: n, checks: [true, '{{ n == 5 }}'], partial: {a: '{{ n }}', b: ['{{ absent }}', 1]}",
			"reported", "n + 2")
		wantIn(t, c.module+" "+c.args, built(prepare(t, builder, c.module, c.args), Run{Scope: scope}), c.want)
	}
}

func TestComputedFactNameIsNotRendered(t *testing.T) {
	task, err := builderWith(t, "").Prepare(Call{Module: "set_fact", BaseArgs: yaml(t, "'{{ {reported: 1} }}'")})
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, "a host's text", built(task, Run{Scope: scopeOf(t, "name: n", "reported", "{{ name }}")}), "Invalid variable name '{{ name }}'")
}

func BenchmarkBuild(b *testing.B) {
	task := prepare(b, builderWith(b, ""), "command", "echo {{ inventory_hostname }}")
	run := Run{Scope: scopeOf(b, "ansible_host: 127.0.0.1, ansible_user: app")}
	for b.Loop() {
		if _, _, err := task.Build(run); err != nil {
			b.Fatal(err)
		}
	}
}
