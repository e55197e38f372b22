package templating_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/plugintest"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// The parts share one server for each release, because starting it takes most of the time.
func TestPlugins(t *testing.T) {
	onEachRelease(t, func(t *testing.T, f *fixture) {
		for _, part := range []struct {
			name string
			run  func(*testing.T, *fixture)
		}{
			{"names", testNames}, {"values", testValues}, {"undefined", testUndefined}, {"context", testContext},
			{"objects", testObjects}, {"lookups", testLookups}, {"trust", testTrust}, {"secrets", testSecrets}, {"errors", testErrors}, {"late role", testLateRole},
		} {
			t.Run(part.name, func(t *testing.T) { part.run(t, f) })
		}
	})
}

func testNames(t *testing.T, f *fixture) {
	f.expect(t,
		[2]string{`7 | times_3`, `21`},
		[2]string{`['a', 'bbb'] | select('longer_than', 1) | map('times_2')`, `['bbbbbb']`},
		[2]string{`['/a/b' | basename, '/a/b' | ansible.legacy.basename, '/a/b' | ansible.builtin.basename]`, `['mine:/a/b', 'mine:/a/b', 'b']`},
		[2]string{`['a' | acme.tools.loud, 'b' | acme.tools.noisy, '/a/b' | acme.tools.leaf]`, `['A', 'B', 'b']`},
		[2]string{`[lookup('acme.tools.twice', 'a'), lookup('acme.tools.setting', 'word')]`, `['a,a', 'hello']`},
		[2]string{`['aab' | community.general.counter, 'a' | community.general.counter(newer=true)]`, `[{'a': 2, 'b': 1}, 'the original']`},
	)
}

func testValues(t *testing.T, f *fixture) {
	for _, expression := range []string{
		`none`, `true`, `1.0`, `2 ** 70`, `-0.0`, `'é\u2028😀'`, `'a'.encode()`, `day`, `{'z': 1, 'a': [{}], 443: 'tls', none: 0}`,
		`'2024-01-02 03:04:05' | to_datetime`, `'2024-01-02 03:04:05.6+0230' | to_datetime('%Y-%m-%d %H:%M:%S.%f%z')`,
		`(day | next_day) - day`, `(1, ('x',))`, `{'$': ['template', '{{ 1 }}']}`, `{'__ansible_unsafe': 'x'}`, `'inf' | float`,
	} {
		f.expect(t, [2]string{`[(` + expression + `) | same] | string == [` + expression + `] | string`, `True`})
	}
	f.expect(t,
		[2]string{`[day, (1, 2.0), 'a'.encode(), {1: none}] | python_repr`, `"[datetime.date(2024, 2, 28), (1, 2.0), b'a', {1: None}]"`},
		[2]string{`[5 | evens, [1, 1] | as_set, range(2) | same]`, `[[0, 2, 4], [1], [0, 1]]`},
		[2]string{`1 | call(2, key=3)`, `[[1, 2], {'key': 3}]`},
		[2]string{`{'a': 1, 'b': omit | same}`, `{'a': 1}`},
		[2]string{`{'a': '{'} | safe_yaml`, `"a: '{'\n"`},
	)
}

func testObjects(t *testing.T, f *fixture) {
	const network, url = `('192.0.2.0/30' | network)`, `('https://example.org:8443/a' | url)`
	f.expect(t,
		[2]string{`[` + network + ` ~ '', ` + network + `.prefixlen, ` + network + `[1] | string]`, `['192.0.2.0/30', 30, '192.0.2.1']`},
		[2]string{network + `.subnets(new_prefix=31) | map('python_repr')`, `["IPv4Network('192.0.2.0/31')", "IPv4Network('192.0.2.2/31')"]`},
		[2]string{`[` + network + ` | last | string, ` + network + `.nothing | default('none')]`, `['192.0.2.3', 'none']`},
		[2]string{`[` + url + `.port, ` + url + ` | length, ` + url + `]`, `[8443, 5, ['https', 'example.org:8443', '/a', '', '']]`},
		[2]string{`[([1, 2] | pair).right, ([1, 2] | pair)[0], [1, 2] | pair | sum]`, `[2, 1, 3]`},
		// The worker that made the object is gone by the time that it is read.
		[2]string{`[7 | box, lookup('evaluate', 'os._exit(1)', errors='ignore')][0].content`, `7`},
		[2]string{`['yes' if 'ab' | matches('a') else 'no', 'ab' | matches('b')]`, `['yes', None]`},
	)
}

func testUndefined(t *testing.T, f *fixture) {
	f.expect(t,
		[2]string{`not_set | refuse | default('skipped')`, `'skipped'`},
		[2]string{`[partly | pick('good'), partly | pick('missing') | default('none'), (partly | same).good]`, `[2, 'none', 2]`},
		[2]string{`[partly.missing] | python_repr | default('touched')`, `'touched'`},
		[2]string{`'other' | of_host('broken') | default('none')`, `'none'`},
	)
	if _, err := f.eval(`partly | pick('bad') | default('hidden')`); err == nil || !strings.HasPrefix(err.Error(), "vars.yml:1: division by zero") {
		t.Errorf("a failed leaf gives %v, and not its own error", err)
	}
}

func testContext(t *testing.T, f *fixture) {
	f.expect(t,
		[2]string{`['word' | named, 'nothing' | named, 'mixed' | named]`, `['hello', 'absent', '2 and {{ 6 * 7 }}']`},
		[2]string{`['other' | of_host('address'), 'nobody' | of_host('address')]`, `['192.0.2.2', ['other']]`},
		[2]string{`[hostvars | pick('other') | pick('net'), (hostvars | same).other.net]`, `['192.0.2', '192.0.2']`},
		[2]string{`['yes' | switch, [2, 1] | tidy]`, `['on', '1-2']`},
		[2]string{`'middle' | pids | unique | length`, `1`},
	)
}

func testLookups(t *testing.T, f *fixture) {
	f.expect(t,
		[2]string{`[lookup('paint', 'colour', colour='blue'), lookup('paint', 'colour'), query('paint', 'coats', coats='3')]`, `['blue', 'red', [3]]`},
		[2]string{`query('paint', 'no_such_option', errors='ignore')`, `[]`},
		[2]string{`lookup('evaluate', "variables['greeting']")`, `'{{ word }} {{ guest }}'`},
		[2]string{`lookup('evaluate', "render_with('greeting', guest='ann')")`, `'hello ann'`},
		[2]string{`lookup('evaluate', "variables.update(guest='bob') or render(variables['greeting'])")`, `'hello bob'`},
		[2]string{`lookup('evaluate', "[name for name in variables if name.startswith(('p', 'guest'))]")`, `['playbook_dir', 'partly', 'paint_colour', 'password']`},
		[2]string{`query('evaluate', "isinstance(variables, dict)", "copy.deepcopy(variables)['word']", "variables.get('x')")`, `[True, 'hello', None]`},
		[2]string{`query('evaluate', "variables['hostvars']['other']['address']", "variables['hostvars'].raw_get('other')['broken']")`, `['192.0.2.2', '{{ not_set }}']`},
		[2]string{`lookup('evaluate', "self._loader.get_basedir()") == playbook_dir`, `True`},
		[2]string{`lookup('evaluate', "__import__('ansible').plugins.loader.lookup_loader.get('first_found', loader=self._loader, templar=self._templar)" ~
			".run(['nothing', 'filter_plugins/plain.py'], variables)[0]") | ansible.builtin.basename`, `'plain.py'`},
		// What one call changes is gone by the next.
		[2]string{`lookup('evaluate', "os.environ.update(MARK='1') or variables['report'].clear()")`, `None`},
		[2]string{`query('evaluate', "os.environ.get('MARK')", "len(variables['report'])")`, `[None, 1]`},
	)
	listing := f.finder.Engine().NewSession(jinja.SessionOptions{}).Bind(f.scope)
	if _, err := listing.Eval(`lookup('paint', 'colour')`, diag.Place{}); jinja.KindOf(err) != jinja.KindEffect {
		t.Errorf("with effects held, a lookup gives %v", err)
	}
}

func testTrust(t *testing.T, f *fixture) {
	const data = `'{{ 6 * 7 }}'`
	f.expect(t,
		[2]string{`said | same`, data},
		[2]string{`'other' | of_host('said')`, data},
		[2]string{`lookup('evaluate', "render(variables['said'])")`, data},
		[2]string{`lookup('evaluate', "render(kwargs['given'])", given=said)`, data},
		[2]string{`lookup('evaluate', "render(variables['hostvars']['other']['said'])")`, data},
		[2]string{`lookup('evaluate', "render(variables['hostvars'].raw_get('other')['said'])")`, data},
		[2]string{`lookup('evaluate', "render(variables['mixed'])")`, `'2 and {{ 6 * 7 }}'`},
		[2]string{`lookup('evaluate', "[render(part) for part in variables['report'].popitem()]")`, `['{{ 1 }}', [` + data + `]]`},
	)
}

func testSecrets(t *testing.T, f *fixture) {
	if err := os.WriteFile(filepath.Join(f.Dir, "vaulted.yml"), []byte(plugintest.Seal(t, "key: hunter2")), 0o600); err != nil {
		t.Fatal(err)
	}
	for expression, secret := range map[string]bool{
		`'word' | named`: false, `lookup('paint', 'colour')`: false, `'other' | of_host('net')`: false,
		`lookup('evaluate', "sorted(variables)", "render(variables['mixed'])")`: false,

		`password | same`: true, `'login' | named`: true, `'inline' | named`: true, `'other' | of_host('password')`: true,
		`lookup('evaluate', "variables['password']")`: true, `lookup('evaluate', "render(variables['login'])")`: true,
		`lookup('evaluate', "variables['inline']")`: true, `lookup('evaluate', "str(variables['inline'])")`: true,
		`lookup('evaluate', "dict(variables)['password']")`:                true,
		`lookup('evaluate', "self._loader.load_from_file('vaulted.yml')")`: true,
	} {
		result, err := f.eval(expression)
		shown := value.Repr(result.Value)
		if holds := strings.Contains(shown, "hunter2") || strings.Contains(shown, "swordfish"); err != nil || result.Secret != secret || holds != secret {
			t.Errorf("%s gives %s, secret %t (%v)", expression, shown, result.Secret, err)
		}
	}
	for _, expression := range []string{`password | refuse`, `password | chatty | crash`, `lookup('evaluate', "int(variables['password'])")`} {
		if result, err := f.eval(expression); err == nil || !result.Secret || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, secret %t", expression, err, result.Secret)
		}
	}
	if strings.Contains(f.Logged(), "hunter2") {
		t.Errorf("a warning shows the secret:\n%s", f.Logged())
	}
}

func testErrors(t *testing.T, f *fixture) {
	f.expect(t, [2]string{`'the gap' | chatty`, `'the gap'`}, [2]string{`lookup('evaluate', "kept.append(variables)")`, `None`})
	for expression, want := range map[string]string{
		`'piano' | refuse | default('hidden')`:              "The filter plugin 'refuse' failed: no room for piano; the plugin failed at " + f.Dir + "/filter_plugins/plain.py:12",
		`1 | crash`:                                         "ZeroDivisionError at " + f.Dir + "/filter_plugins/plain.py:16: ",
		`[1] | map('refuse')`:                               "site.yml:7: The filter plugin 'refuse' failed: no room for 1",
		`1 | as_object | to_json`:                           "a plugin's object cannot be used here",
		`'192.0.2.0/30' | network | int`:                    "a plugin's IPv4Network cannot be used here",
		`'192.0.2.0/30' | network == 1`:                     "a plugin's IPv4Network cannot be used here",
		`('a' | matches('a')).group(0) | default('hidden')`: "cannot be pickled",
		`range | same`:                                      "cannot be given to a Python plugin",
		`1 | no_such`:                                       `unknown filter "no_such"`,
		`1 | acme.tools.no_such`:                            `unknown filter "acme.tools.no_such"`,
		`1 | acme.tools.gone`:                               "has been removed",
		`lookup('no_list')`:                                 "it returned int, not a list",
		`lookup('evaluate', "kept[0]['word']")`:             "kept variables from an earlier call",
	} {
		_, err := f.eval(expression)
		if err == nil || !strings.HasPrefix(err.Error(), "site.yml:7: ") || !strings.Contains(err.Error()+"; "+diag.Hint(err), want) {
			t.Errorf("%s gives %v; %s\nwant %s", expression, err, diag.Hint(err), want)
		}
	}
	for _, warning := range []string{"mind the gap", "a_library_that_is_not_installed"} {
		if n := strings.Count(f.Logged(), warning); n != 1 {
			t.Errorf("%q is logged %d times:\n%s", warning, n, f.Logged())
		}
	}
}

func testLateRole(t *testing.T, f *fixture) {
	f.expect(t, [2]string{`'a' | upper`, `'A'`})
	f.Content.AddDir(filepath.Join(f.Dir, "roles/late"))
	f.expect(t, [2]string{`'A' | upper`, `'a'`})
}

func TestPythonStartsOnlyForAPluginsName(t *testing.T) {
	f := newFixture(t, plugintest.New(t, testenv.Ansible(t), archive))
	for _, computed := range []string{"filter_plugins/plain.py", "filter_plugins/processes.py", "filter_plugins/broken.py", "test_plugins"} {
		if err := os.RemoveAll(filepath.Join(f.Dir, computed)); err != nil {
			t.Fatal(err)
		}
	}
	f.expect(t,
		[2]string{`['/a/b' | acme.tools.leaf | upper, 1 is odd, lookup('vars', 'word')]`, `['B', True, 'hello']`},
		[2]string{`'aa' | community.general.counter`, `{'a': 2}`},
	)
	if _, err := f.eval(`1 | no.such.filter`); err == nil || f.Logged() != "" {
		t.Errorf("got %v, and the log has %s", err, f.Logged())
	}
	f.expect(t, [2]string{`'word' | named`, `'hello'`})
	if !strings.Contains(f.Logged(), "started Python") {
		t.Error("the log does not show the start of Python")
	}
}

func TestForbiddenPluginsAreRefusedByName(t *testing.T) {
	f := newFixture(t, plugintest.New(t, testenv.Ansible(t), archive))
	f.Forbid = true
	f.expect(t, [2]string{`'a' | upper`, `'A'`})
	for expression, want := range map[string]string{
		`'a' | basename`: "plain.py", `'a' | times_2`: "times_2", `'a' is longer_than 1`: "sizes.py", `lookup('paint')`: "paint.py",
		`'a' | acme.tools.loud`: "the collection acme.tools", `lookup('acme.tools.twice')`: "twice.py",
	} {
		if _, err := f.eval(expression); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--no-plugins") {
			t.Errorf("%s gives %v", expression, err)
		}
	}
}

func BenchmarkPlainFilter(b *testing.B) {
	f := newFixture(b, plugintest.New(b, testenv.Ansible(b), archive))
	vars := f.session().Bind(f.scope)
	for warm := false; !warm || b.Loop(); warm = true {
		if _, err := vars.Eval(`word | times_2`, diag.Place{}); err != nil {
			b.Fatal(err)
		}
	}
}
