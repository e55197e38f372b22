package salt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// layOut makes a working directory of alternating names and contents.
func layOut(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[i]), 0o700), os.WriteFile(files[i], []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// describe reads a config directory, and returns a line for each warning, minion and group, or the error.
func describe(t *testing.T, files ...string) string {
	t.Helper()
	layOut(t, files...)
	var lines strings.Builder
	fleet, err := Reader{
		ReadFile: textfile.Read,
		Session:  jinja.NewEngine(jinja.Options{Library: filters.Library()}).NewSession(jinja.SessionOptions{}),
		Warn: func(place diag.Place, format string, args ...any) {
			fmt.Fprintln(&lines, place.Errorf(format, args...))
		},
	}.Read(Location{Dir: "."})
	if err != nil {
		return err.Error()
	}
	for _, minion := range fleet.Minions {
		fmt.Fprintln(&lines, minion.ID, strings.ReplaceAll(value.Repr(minion.Vars), "ansible_", ""))
	}
	for _, group := range fleet.Groups {
		fmt.Fprintln(&lines, group.Name, group.IDs)
	}
	return lines.String()
}

func TestRoster(t *testing.T) {
	for roster, want := range map[string]string{
		"a: 192.0.2.1":                           "a {'host': '192.0.2.1', 'user': 'root'}\n",
		"01: {port: 022, passwd: 0123, user: u}": "01 {'port': 22, 'user': 'u', 'password': '0123'}\n",
		"a: {priv: agent-forwarding, sudo: no}":  "a {'user': 'root', 'become': False}\n",
		"a: {sudo: true, sudo_user: b, tty: true, passwd: p}": "a {'user': 'root', 'password': 'p', 'become': True, 'become_user': 'b', " +
			"'ssh_use_tty': True, 'become_method': 'sudo', 'become_password': 'p'}\n",
		"a: {ssh_options: ['ProxyCommand=nc %h'], identities_only: true}":      `'ssh_common_args': "-o 'ProxyCommand=nc %h' -o `,
		"{% for i in range(2) %}\nw{{ i }}: h{{ '%02d' % i }}\n{% endfor %}":   "w0 {'host': 'h00', 'user': 'root'}\nw1 {'host': 'h01', 'user': 'root'}\n",
		"#!yaml\na: {passwd: '{{ x }}'}":                                       "'password': '{{ x }}'",
		"a:\n  prot: 22":                                                       `roster:2: the roster key prot has no counterpart in Ansible, and is left out; did you mean "port"?`,
		"a:\n  port: ssh":                                                      "roster:2: port must be a whole number",
		"a:\n  passwd: sdb://vault/a":                                          "roster:2: passwd is an sdb:// value",
		"a: b\nc: [d]":                                                         "roster:2: the entry c must be an address or a mapping",
		`a: {ssh_options: ['ProxyCommand="ssh -W %h:%p j"', Compression=yes]}`: `'-o ProxyCommand="ssh -W %h:%p j" -o Compression=yes'`,
		"#!yaml_jinja\na: h{{ 1 }}":                                            "'host': 'h1'",
		"a:\n  passwd: |\n    -----BEGIN PGP MESSAGE-----":                     "roster:2: passwd is encrypted with GPG",
		"#!py\n":                          "roster:1: the renderer py is not supported",
		"\na: {{ salt['cmd.run']('x') }}": "roster:2: 'salt' is undefined",
	} {
		if got := describe(t, "roster", roster); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", roster, got)
		}
	}
}

func TestSettingsInSaltsOrder(t *testing.T) {
	got := describe(t,
		"master", "include: [extra/*.conf, absent]\nssh_user: master\nssh_port: 1\nssh_timeout: 10\nroster_defaults: {thin_dir: /dropped}",
		"master.d/1.conf", "ssh_port: 2\nssh_passwd: one\nroster_defaults: {user: one, sudo_user: one}",
		"master.d/2.conf", "ssh_passwd: two\nroster_defaults: {user: two}",
		"master.d/.hidden.conf", "ssh_sudo: true",
		"extra/a.conf", "ssh_port: 3\ninclude: nested",
		"extra/nested", "roster_file: fleet",
		"fleet", "a: h\nb: {user: own, timeout: 1}",
	)
	const want = `master:1: include absent matches no file
a {'host': 'h', 'port': 3, 'user': 'two', 'password': 'two', 'become_user': 'one', 'ssh_timeout': 15}
b {'port': 3, 'user': 'own', 'password': 'two', 'become_user': 'one', 'ssh_timeout': 1}
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
	if got := describe(t, "master", "include: master"); !strings.Contains(got, "master:1: includes nest deeper") {
		t.Errorf("got %s", got)
	}
}

func TestHostKeysAndSaltsOwnKey(t *testing.T) {
	const key = "top/etc/salt/pki/master/ssh/salt-ssh.rsa"
	for master, want := range map[string]string{
		"ignore_host_keys: true":                        "'-o StrictHostKeyChecking=no -o A=b'",
		"no_host_keys: true\nknown_hosts_file: my keys": "'-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o A=b'",
		"known_hosts_file: my keys":                     `/my keys"`,
		"known_hosts_file: gone":                        "master:1: known_hosts_file gone does not exist",
		"root_dir: top":                                 key,
		"root_dir: top\npki_dir: /etc/salt/pki/master":  key,
	} {
		if got := describe(t, "master", master, "roster", "a: {ssh_options: [A=b]}", "my keys", "", key, ""); !strings.Contains(got, want) {
			t.Errorf("%q gave %s", master, got)
		}
	}
	if got := (config{"root_dir": {value: "/top"}, "pki_dir": {value: "/top/pki"}}).pkiDir("."); got != "/top/pki" {
		t.Errorf("a pki_dir below the root became %s", got)
	}
}

func TestNodegroups(t *testing.T) {
	for definition, want := range map[string]string{
		"web*":                          "g [web1 web2]",
		"[db1, web2, ghost]":            "g [web2 db1]",
		"web1,db1":                      "g [web1 db1]",
		"'.+[2]'":                       "g [web2]",
		"L@db1 or E@web and not web2":   "g [web1 db1]",
		"( db1 or web1 ) and N@other":   "g [web1]",
		"['web*', 'not', 'L@web1,db1']": "g [web2]",
		"web* and G@os:Debian":          "the nodegroup g is left out: G@os:Debian needs grains",
		"I@role:db":                     "the nodegroup g is left out: I@role:db needs pillar",
		"not N@ghost":                   "the nodegroup g is left out: there is no nodegroup ghost",
		"N@g":                           "the nodegroup g is left out: g refers to itself",
		"web* or":                       "the nodegroup g is left out: an operator lacks its operand",
		"web* db*":                      "the nodegroup g is left out: want and or or before db*",
	} {
		master := "ssh_list_nodegroups: {listed: 'db1,web1'}\nnodegroups:\n  other: web*\n  g: " + definition
		if got := describe(t, "master", master, "roster", "web1: a\nweb2: b\ndb1: c"); !strings.Contains(got, want) || !strings.Contains(got, "listed [web1 db1]") {
			t.Errorf("%s: got\n%s", definition, got)
		}
	}
}

func TestNodegroupsAsAList(t *testing.T) {
	got := describe(t, "master", "nodegroups:\n- b: N@a\n- a: web*\nroster_defaults: []", "roster", "web1: h")
	if !strings.HasSuffix(got, "b [web1]\na [web1]\n") {
		t.Errorf("got %s", got)
	}
}

func TestFind(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SALT_MASTER_CONFIG", "main")
	for _, c := range []struct {
		file, saltfileEnv, dirEnv string
		want                      Location
	}{
		{"main", "", "", Location{Dir: stockDir, Master: "main"}},
		{"main", "", "env", Location{Dir: "env"}},
		{"Saltfile", "", "env", Location{Dir: "named", Saltfile: "Saltfile"}},
		{"other", "other", "", Location{Dir: "named", Saltfile: "other"}},
	} {
		layOut(t, c.file, "salt-ssh: {config_dir: named}")
		t.Setenv("SALT_SALTFILE", c.saltfileEnv)
		t.Setenv("SALT_CONFIG_DIR", c.dirEnv)
		if got, err := Find(); err != nil || fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
