package hostload

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// project makes a working directory of alternating names and contents.
func project(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("FLEETPIPE_CACHE_DIR", t.TempDir())
	write(t, files...)
}

func write(t *testing.T, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		mode := os.FileMode(0o600)
		if strings.HasSuffix(files[i], ".sh") {
			mode = 0o700
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[i]), 0o700), os.WriteFile(files[i], []byte(files[i+1]), mode)); err != nil {
			t.Fatal(err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func varsOf(l *Loaded, host string) string {
	return value.Repr(must(l.Vars(l.Host(host))))
}

func TestErrorsAreThoseOfTheFormatMeant(t *testing.T) {
	for _, c := range [][3]string{
		{"hosts", "web:\n  hosts:\n    oak:\n   elm:\n", "hosts:4: invalid YAML"},
		{"hosts", "[web]\noak a='open\n", "hosts:2: a ' is never closed"},
		{"hosts.yml", "[web]\noak hunter2\n", "hosts.yml:2: word 1 after the host oak is not name=value"},
		{"hosts.yml", "```\nweb:\n", "hosts.yml:1: this line is a Markdown fence"},
		{"hosts.txt", "web:\n  hosts: oak\n", "this looks like YAML"},
		{"hosts.json", `{"web": {"hosts": ["oak"]}, "_meta": {}}`, "-i - < hosts.json"},
		{"hosts.toml", "[web.vars]\npassword = hunter2\n", "hosts.toml:2: invalid TOML"},
		{"hosts.toml", "[db.vars]\n[web]\nvars = {}\nhosts = ['oak']\n", "hosts.toml:4: hosts of the group web must be a mapping"},
		{"hosts.toml", "[web.hosts]\noak = {}\n'w[5:1]' = {}\n", "hosts.toml:3: bad range"},
		{"hosts.toml", "[a]\nchildren = ['b']\n[b]\nchildren = ['a']\n", "hosts.toml:4: the groups form a cycle"},
		{"hosts.json", "{\"web\": {\n\t\"hosts\": {\n\t\t\"oak\": 1}}}", "hosts.json:3: the variables of the host oak must be a mapping"},
		{"hosts.json", "// hosts\n{}", "JSON has no comments"},
		{"hosts", "```ini\noak\n```", "hosts:1: this is a Markdown fence"},
		{"hosts.yml", "web:\n\ufeffdb:\n", "hosts.yml:2: invalid YAML: a byte order mark"},
		{"gen.py", "#!/bin/sh\necho {}\n", "chmod +x"},
		{"gen.sh", "\ufeff#!/bin/sh\ntrue\n", "byte order mark"},
		{"gen.sh", "#!/bin/sh\r\ntrue\r\n", "Windows line endings"},
		{"hosts", "[a:children]\nb\n[b:children]\nc\n[c:children]\na\n", "hosts:6: the groups form a cycle: a > b > c > a"},
		{"hosts", "[web]\n[wbe:vars]\n", `hosts:2: [wbe:vars] is for a group that no section declares; did you mean "web"?`},
		{"hosts", "oak:ssh\n", `hosts:1: the port of host "oak" is not a number`},
		{"hosts", "\nw[5:1]\n", "hosts:2: bad range"},
		{"hosts", "oak\u00a0a=1\n", "hosts:1: a host's name holds a no-break space"},
		{"hosts", "oak a=caf\xe9\n", "hosts:1: this line is not UTF-8"},
		{"w[1:2],", "", "a list can't hold ranges"},
	} {
		project(t)
		if c[1] != "" {
			write(t, c[0], c[1])
		}
		_, err := Load(Options{Sources: c[:1]})
		if got := fmt.Sprintf("%v; %s", err, diag.Hint(err)); !strings.Contains(got, c[2]) || strings.Contains(got, "hunter") {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestSlipsKeepAnsiblesValueAndWarn(t *testing.T) {
	for _, c := range [][3]string{
		{"oak v=1.10\nelm v=1.10", "{'v': 1.1}", `hosts:1: v=1.10 is read as the number 1.1; to keep the text, write v=\"'1.10'\"`},
		{"oak\n[all:vars]\nv=1.20", "{'v': 1.2}", `hosts:3: v=1.20 is read as the number 1.2; to keep the text, write v=\"1.20\"`},
		{"oak pw=ab#cd n=1", "{'pw': 'ab'}", "hosts:1: the # in pw starts a comment"},
		{"oak\n[all:vars]\npw=12#cd", "{'pw': 12}", "hosts:3: the # in pw starts a comment"},
		{"oak\n2001:db8::1.2222", "{}", "hosts:2: 2001:db8::1.2222 is read as a name with no port"},
		{"[db]\noak\ndb a=1", "{'a': 1}", "hosts:3: db is both a host and a group"},
		{"oak\nport=22", "{}", "hosts:2: a host's name holds ="},
	} {
		project(t, "hosts", c[0])
		var log strings.Builder
		loaded := must(Load(Options{Sources: []string{"hosts"}, Log: slog.New(slog.NewTextHandler(&log, nil))}))
		if got := varsOf(loaded, "oak"); got != c[1] || !strings.Contains(log.String(), c[2]) || strings.Count(log.String(), "\n") != 1 {
			t.Errorf("%q: got %s and %s", c, got, &log)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range [][2]string{
		{"hosts", "\ufeffoak\ta=é"},
		{"hosts", "\ufeffelm\n\ufeff[web]\noak a=é"},
		{"hosts", "# caf\xe9\roak a=é\r\n"},
		{"hosts", "\xff\xfeo\x00a\x00k\x00 \x00a\x00=\x00\xe9\x00"},
		{"HOSTS.YML", "\ufeffall:\r\n  hosts:\r\n    oak: {a: é}"},
		{"hosts", "oak a=é # note: one line is a YAML mapping too"},
	} {
		project(t, c[0], c[1])
		if got := varsOf(must(Load(Options{Sources: c[:1]})), "oak"); got != "{'a': 'é'}" {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestDotDotUndoesALinkAsWritten(t *testing.T) {
	project(t, "hosts", "oak a=1", "real/hosts", "oak a=2", "real/sub/keep", "")
	if err := os.Symlink("real/sub", "link"); err != nil {
		t.Fatal(err)
	}
	if got := varsOf(must(Load(Options{Sources: []string{"link/../hosts"}})), "oak"); got != "{'a': 1}" {
		t.Errorf("got %s", got)
	}
}

func TestLayersKnowTheirPlace(t *testing.T) {
	sealed := must(vault.Encrypt([]byte("\na: 3"), []byte("pw"), ""))
	project(t, "i/hosts", "[web]\noak a=4\n[web:vars]\nb=0\na=1", "i/group_vars/all.yml", "a: 2", "group_vars/web/vault", string(sealed))
	loaded := must(Load(Options{Sources: []string{"i/hosts"}, PlaybookDir: ".", Keys: vault.KeyringOf("pw")}))
	var got strings.Builder
	for _, layer := range must(loaded.Layers(loaded.Host("oak"))) {
		if layer.Vars.Has("a") {
			fmt.Fprintln(&got, layer, layer.Place("a"), layer.Vaulted)
		}
	}
	const want = `inventory source, group web i/hosts:5 false
inventory group_vars/all i/group_vars/all.yml:1 false
playbook group_vars/web group_vars/web/vault:2 true
inventory source, host oak i/hosts:2 false
`
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}

func TestReloadNoticesEveryChange(t *testing.T) {
	for file, text := range map[string]string{"hosts": "oak\nelm\nash", "group_vars/all": "a: 2", "host_vars/elm": "a: 1"} {
		project(t, "hosts", "oak\nelm", "group_vars/all", "a: 1")
		source := must(Load(Options{Sources: []string{"hosts"}})).Source()
		write(t, "host_vars/absent", "a: 1")
		must(Reload(source, Again{}))
		write(t, file, text)
		if _, err := Reload(source, Again{}); !errors.Is(err, errChanged) {
			t.Errorf("%s changed: got %v", file, err)
		}
	}
}

func TestReloadNoticesOtherConstructedResults(t *testing.T) {
	for _, rule := range []string{`compose: {a: "lookup('env', 'STAGE')"}`, `groups: {a: "lookup('env', 'STAGE') == 'one'"}`} {
		project(t, "i/1", "oak", "i/2.yml", "plugin: constructed\n"+rule)
		t.Setenv("STAGE", "one")
		source := must(Load(Options{Sources: []string{"i"}})).Source()
		must(Reload(source, Again{}))
		t.Setenv("STAGE", "two")
		if _, err := Reload(source, Again{}); !errors.Is(err, errChanged) {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestAMergedDictKeepsItsSecret(t *testing.T) {
	sealed := must(vault.Encrypt([]byte("d: {key: abc}\ne: abc"), []byte("pw"), ""))
	project(t, "hosts", "oak", "group_vars/all", string(sealed), "host_vars/oak/1", "d:\ne: 1", "host_vars/oak/2", "d: {b: 1}")
	t.Setenv("ANSIBLE_HASH_BEHAVIOUR", "merge")
	config := must(ansiblecfg.Load(ansiblecfg.Options{NoFile: true}))
	loaded := must(Load(Options{Sources: []string{"hosts"}, Keys: vault.KeyringOf("pw"), Config: config}))
	if got := fmt.Sprint(varsOf(loaded, "oak"), must(loaded.Secret(loaded.Host("oak")))); got != "{'d': {'key': 'abc', 'b': 1}, 'e': 1}[d]" {
		t.Errorf("got %s", got)
	}
}

func TestReloadElsewhereWithAnotherPlaybook(t *testing.T) {
	project(t, "i/hosts", `oak d="{'a': 1}"`, "host_vars/oak", "d: {b: 1}", "other/host_vars/oak", "d: {c: 1}")
	t.Setenv("ANSIBLE_HASH_BEHAVIOUR", "merge")
	config := must(ansiblecfg.Load(ansiblecfg.Options{NoFile: true}))
	source := must(Load(Options{Sources: []string{"i"}, PlaybookDir: ".", Config: config})).Source()
	source.Set("roles", "kept")
	t.Setenv("ANSIBLE_HASH_BEHAVIOUR", "replace")
	t.Chdir("other")
	moved := must(Reload(source, Again{PlaybookDir: "."})).Source()
	if got := varsOf(must(Reload(moved, Again{})), "oak"); got != "{'d': {'a': 1, 'c': 1}}" || !moved.Has("roles") {
		t.Errorf("got %s from %s", got, value.Repr(moved))
	}
}

func TestOnlyRefreshRunsAScriptAgain(t *testing.T) {
	project(t, "gen.sh", "#!/bin/sh\ncat answer\n", "answer", `{"web": ["old"], "_meta": {"hostvars": {}}}`)
	source := must(Load(Options{Sources: []string{"gen.sh", Stdin}, Stdin: strings.NewReader("piped")})).Source()
	write(t, "answer", `{"web": ["new"], "_meta": {"hostvars": {}}}`)
	if got := fmt.Sprint(must(Reload(source, Again{})).Hosts(), must(Refresh(source, Again{})).Hosts()); got != "[piped old] [piped new]" {
		t.Errorf("got %s", got)
	}
}

func TestALargeSnapshotReadsBack(t *testing.T) {
	project(t)
	text := strings.Repeat("x", 2*worthCompressing)
	source := must(Load(Options{Sources: []string{Stdin}, Stdin: strings.NewReader("oak a=" + text)})).Source()
	if got := varsOf(must(Reload(source, Again{})), "oak"); got != "{'a': '"+text+"'}" {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestComposedFromAVaultIsSecret(t *testing.T) {
	sealed := must(vault.Encrypt([]byte("oak token=abc"), []byte("pw"), ""))
	project(t, "i/1", string(sealed), "i/2.yml", "plugin: constructed\ncompose: {header: token | upper, name: inventory_hostname}")
	loaded := must(Load(Options{Sources: []string{"i"}, Keys: vault.KeyringOf("pw")}))
	if got := fmt.Sprint(must(loaded.Secret(loaded.Host("oak")))); got != "[token header]" {
		t.Errorf("got %s", got)
	}
}

// Any text is refused with a place, or gives hosts that are all in a group.
func FuzzINI(f *testing.F) {
	f.Add("loner:22 a='x y' b=[1,2] # c\n[web]\nw[01:03:2]\n[::1]:22\n[web:vars]\nv={'a': 1.50}\n[prod:children]\nweb\ndb\n[db]")
	f.Add("[a:children]\nb\n[b:vars]\nansible_group_priority=2\n[b:children]\na")
	f.Add("web:\n  hosts: {oak: {a: 1}}\n  children: db")
	f.Add("[web.hosts]\noak = {}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "constructed") {
			t.Skip("its lookups can run commands")
		}
		loaded, err := Load(Options{Sources: []string{Stdin}, Stdin: strings.NewReader(text)})
		if err != nil {
			if _, isPlaced := diag.PlaceOf(err); !isPlaced {
				t.Fatalf("no place in %v", err)
			}
			return
		}
		for _, host := range loaded.Hosts() {
			if _, err := loaded.Vars(host); err != nil || host.Name == "" || len(loaded.GroupNames(host)) == 0 {
				t.Fatalf("host %q: %v", host, err)
			}
		}
	})
}
