package lookups_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/lookups"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// project is a playbook's directory with one role. Package jinja holds Ansible's recorded answers for
// the lookups that need none of this.
type project struct {
	t       *testing.T
	dir     string
	options lookups.Options
	engine  *jinja.Engine
}

func newProject(t *testing.T, files map[string]string) *project {
	t.Helper()
	p := &project{t: t, dir: t.TempDir()}
	files["ansible.cfg"] = "[defaults]\nforks = 7\nroles_path = a:/b\nansible_managed = From {file}\n"
	for name, text := range files {
		path := filepath.Join(p.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	noEnv := func(string) (string, bool) { return "", false }
	config, err := ansiblecfg.Load(ansiblecfg.Options{Path: filepath.Join(p.dir, "ansible.cfg"), LookupEnv: noEnv})
	if err != nil {
		t.Fatal(err)
	}
	p.options = lookups.Options{Config: config, Keys: vault.KeyringOf("password"), Hosts: func(pattern string) ([]string, error) {
		return []string{"hosts of " + pattern}, nil
	}}
	p.engine = jinja.NewEngine(jinja.Options{Library: jinja.Library{Lookups: lookups.New(p.options)}})
	return p
}

func (p *project) vars(effects bool, more ...any) *jinja.Vars {
	vars := value.DictOf("playbook_dir", p.dir, "ansible_search_path", value.NewList(p.dir+"/role", p.dir))
	vars.Update(value.DictOf(more...))
	return p.engine.NewSession(jinja.SessionOptions{Effects: effects}).Bind(jinja.DictScope(vars))
}

// show prints a result or an error, with the project's directory as a dot.
func (p *project) show(result jinja.Result, err error) string {
	text := value.Repr(result.Value)
	if err != nil {
		text = err.Error()
	}
	return strings.ReplaceAll(text, p.dir, ".")
}

func (p *project) eval(effects bool, expression string) (jinja.Result, error) {
	return p.vars(effects).Eval(expression, diag.Place{})
}

func (p *project) check(cases map[string]string) {
	p.t.Helper()
	for expression, want := range cases {
		if got := p.show(p.eval(true, expression)); got != want {
			p.t.Errorf("%s\n got %s\nwant %s", expression, got, want)
		}
	}
}

func TestSearchOrder(t *testing.T) {
	newProject(t, map[string]string{
		"role/files/a": "1", "role/a": "2", "role/b": "3", "files/b": "4", "files/c": "5", "c": "6", "d/x.conf": "", "d/.y.conf": "", "d/z.conf/e": "",
	}).check(map[string]string{
		"query('file', 'a', 'b', 'c')":                                   "['1', '3', '5']",
		"query('first_found', ['gone', 'c'])":                            "['./files/c']",
		"query('first_found', {'files': 'gone;x.conf', 'paths': 'e:d'})": "['./d/x.conf']",
		"query('first_found', {'files': 'gone', 'skip': true})":          "[]",
		"query('fileglob', 'd/*.conf', '[ab]', 'gone/*')":                "['./d/x.conf', './role/files/a']",
		"lookup('file', 'gone')":                                         `The lookup plugin 'file' failed: cannot find the file "gone"`,
	})
}

func TestSettingsAndHosts(t *testing.T) {
	newProject(t, map[string]string{}).check(map[string]string{
		"query('config', 'DEFAULT_FORKS', 'DEFAULT_ROLES_PATH', 'DEFAULT_BECOME', 'DEFAULT_REMOTE_USER')": "[7, ['./a', '/b'], False, None]",
		"lookup('config', 'DEFAULT_FORKS', show_origin=true)":                                             "[7, './ansible.cfg']",
		"query('config', 'NOPE', on_missing='skip')":                                                      "[]",
		"query('inventory_hostnames', 'web', '!db')":                                                      "['hosts of web,!db']",
	})
}

func TestLoops(t *testing.T) {
	p := newProject(t, map[string]string{"templates/t": "", "files/t": ""})
	missing := &value.Template{Source: "{{ nope }}.yml"}
	for _, test := range []struct {
		lookup string
		terms  any
		want   string
	}{
		{"items", "one", "['one']"},
		{"ansible.builtin.items", &value.Template{Source: "{{ [1, [2, omit]] }}"}, "[1, 2]"},
		{"items", missing, "'nope' is undefined"},
		{"dict", value.DictOf("a", 1), "[{'key': 'a', 'value': 1}]"},
		{"first_found", value.NewList(missing, "t"), "['./templates/t']"},
		{"first_found", value.DictOf("files", value.NewList(missing, "t")), "['./templates/t']"},
	} {
		if got := p.show(p.vars(false, "_first_found_folder", "templates").Loop(test.lookup, test.terms)); got != test.want {
			t.Errorf("with_%s: %s\n got %s\nwant %s", test.lookup, value.Repr(test.terms), got, test.want)
		}
	}
}

func TestEffectsNeedLeave(t *testing.T) {
	p := newProject(t, map[string]string{"old": "kept\n"})
	for _, expression := range []string{
		"lookup('pipe', 'touch new', errors='ignore')", "lookup('lines', 'touch new')", "lookup('url', 'file:new')",
		"lookup('password', 'new')", "lookup('password', 'old encrypt=md5_crypt')",
	} {
		if _, err := p.eval(false, expression); jinja.KindOf(err) != jinja.KindEffect {
			t.Errorf("%s: got %v", expression, err)
		}
	}
	if got := p.show(p.eval(false, "[lookup('password', 'old'), query('fileglob', 'new')]")); got != "['kept', []]" {
		t.Errorf("got %s", got)
	}
	p.check(map[string]string{"lookup('pipe', 'cat old')": "'kept'", "lookup('pipe', 'yes')": "The lookup plugin 'pipe' failed: text would pass the limit of 64 MiB"})
}

func TestHostsAgreeOnANewPassword(t *testing.T) {
	p := newProject(t, map[string]string{})
	hashes := make([]string, 8)
	var hosts sync.WaitGroup
	for i := range hashes {
		hosts.Go(func() {
			hashes[i] = p.show(p.eval(true, "lookup('password', 'a b/c length=9 chars=digits encrypt=md5_crypt')"))
		})
	}
	hosts.Wait()
	path := filepath.Join(p.dir, "a b/c")
	stored, _ := os.ReadFile(path)
	match := regexp.MustCompile(`^\d{9} salt=(.{8})\n$`).FindSubmatch(stored)
	if match == nil || len(slices.Compact(hashes)) != 1 || !strings.HasPrefix(hashes[0], fmt.Sprintf("'$1$%s$", match[1])) {
		t.Errorf("the file holds %q, and the hosts got %q", stored, hashes)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v: %v", info, err)
	}
}

func TestVaultedFilesAreSecret(t *testing.T) {
	sealed, err := vault.Encrypt([]byte("{{ 6 * 7 }}"), []byte("password"), "")
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, map[string]string{"v": string(sealed)})
	for lookup, want := range map[string]string{"file": "'{{ 6 * 7 }}'", "unvault": "'{{ 6 * 7 }}'", "template": "42"} {
		result, err := p.eval(false, "lookup('"+lookup+"', 'v')")
		if got := p.show(result, err); got != want || !result.Secret {
			t.Errorf("%s: got %s, secret %v", lookup, got, result.Secret)
		}
	}
}

func TestRenderFile(t *testing.T) {
	p := newProject(t, map[string]string{
		"role/templates/a.j2": "# [[ ansible_managed ]] to [[ template_destpath ]]\n{% include 'b.j2' %}\n{{ x }}",
		"templates/b.j2":      "[[ template_fullpath ]]\n\n",
		"list.j2":             "[[ (1, none) ]]",
		"nothing.j2":          "{% if false %}x{% endif %}",
		"again.j2":            "[[ lookup('template', 'again.j2', variable_start_string='[[', variable_end_string=']]') ]]",
	})
	options := lookups.FileOptions{Options: p.options, Syntax: jinja.DefaultSyntax(), Dest: "/etc/a"}
	options.Syntax.VariableStart, options.Syntax.VariableEnd, options.Syntax.NewlineSequence = "[[", "]]", "\r\n"
	for name, want := range map[string]string{
		"a.j2":       `'# From a.j2 to /etc/a\r\n./role/templates/a.j2\r\n{{ x }}'`,
		"list.j2":    "'[1, None]'",
		"nothing.j2": "''",
		"again.j2":   "nested too deeply",
	} {
		rendered, err := lookups.RenderFile(p.vars(false), name, options)
		if got := p.show(jinja.Result{Value: rendered.Text}, err); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case r.URL.Path == "/private" && user+password != "up":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, "a\r\n%s%s\n", user, r.Header.Get("X-Note"))
		}
	}))
	defer server.Close()
	query := func(path, options string) string {
		return fmt.Sprintf("query('url', '%s%s', use_proxy=false, %s)", server.URL, path, options)
	}
	newProject(t, map[string]string{}).check(map[string]string{
		query("/moved", "headers={'X-Note': 'b'}"):        "['a', 'b']",
		query("/", "split_lines=false, username='u'"):     `['a\r\n\n']`,
		query("/", "username='u', force_basic_auth=true"): "['a', 'u']",
		query("/private", "username='u', password='p'"):   "['a', 'u']",
		query("/private", ""):                             fmt.Sprintf(`The lookup plugin 'url' failed: "%s/private" answered with status 401`, server.URL),
		query("/moved", "follow_redirects='none'"):        fmt.Sprintf(`The lookup plugin 'url' failed: "%s/moved" answered with status 302`, server.URL),
	})
}

func TestFileTree(t *testing.T) {
	p := newProject(t, map[string]string{"files/one/d/a": "abc", "two/d/a": "", "two/b": ""})
	result, err := p.eval(false, "query('community.general.filetree', 'files', 'two', 'one', 'two/')")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, entry := range result.Value.(*value.List).Items {
		shown := entry.(*value.Dict).Filter(func(name string, _ any) bool {
			return slices.Contains([]string{"root", "path", "state", "src", "mode"}, name)
		})
		got = append(got, p.show(jinja.Result{Value: shown}, nil))
	}
	want := []string{
		"{'root': './files/one', 'path': 'd', 'state': 'directory', 'mode': '0700'}",
		"{'root': './files/one', 'path': 'd/a', 'state': 'file', 'src': './files/one/d/a', 'mode': '0600'}",
		"{'root': './two/', 'path': 'b', 'state': 'file', 'src': './two/b', 'mode': '0600'}",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
