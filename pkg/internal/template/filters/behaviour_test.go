package filters_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/filters"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

func (e evaluator) check(t *testing.T, answers map[string]string) {
	t.Helper()
	for expression, want := range answers {
		if result, err := e.eval(expression); err != nil || asJSON(t, result.Value) != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", expression, asJSON(t, result.Value), err, want)
		}
	}
}

func TestEveryBuiltinNameExists(t *testing.T) {
	library := filters.Library()
	for kind, functions := range map[string]map[string]*jinja.Function{"filter": library.Filters, "test": library.Tests} {
		command := exec.CommandContext(t.Context(), filepath.Join(testenv.Ansible(t), "ansible-doc"), "-t", kind, "-l", "-j", "ansible.builtin")
		command.Env = append(os.Environ(), "HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
		output, err := command.Output()
		listed, _ := value.ParseJSON(string(output))
		names, _ := listed.(*value.Dict)
		if names.Len() == 0 {
			t.Fatalf("ansible-doc lists no %s: %v", kind, err)
		}
		for name := range names.All() {
			if functions[strings.TrimPrefix(name, "ansible.builtin.")] == nil {
				t.Errorf("the %s %s is missing", kind, name)
			}
		}
	}
}

// docs/differences.md gives the reasons.
func TestDeliberateDifferences(t *testing.T) {
	newEvaluator(t).check(t, map[string]string{
		`['b','a'] | union(['c','a'])`:                                           `["b","a","c"]`,
		`['b','a'] | symmetric_difference(['c','a'])`:                            `["b","c"]`,
		`built | to_yaml`:                                                        `"a: [1, 2]\nb: [1, 2]\n"`,
		`users | groupby('extra.x', default=0) | map('first')`:                   `[0,1]`,
		`users | json_query('[sum([].age), max_by(@, &name).name]')`:             `[85,"cy"]`,
		`'::5/127' | ansible.utils.ipaddr('peer')`:                               `"::4"`,
		`candidates | select('ansible.utils.in_network', '10.0.0.0/8')`:          `["10.1.1.1","10.1.1.0/24","10.1.1.1/32"]`,
		`'10.0.0.0/8' is ansible.utils.subnet_of '10.0.0.0/9'`:                   `false`,
		`'10.0.0.0/8' is ansible.utils.supernet_of '10.0.0.0/9'`:                 `true`,
		`'10.0.0.1' is ansible.utils.in_any_network ['10.0.0.0/8', '10.0.0.1']`:  `true`,
		`'10.0.0.1' is ansible.utils.in_one_network ['10.0.0.0/8', '10.0.0.1']`:  `false`,
		`('x' | password_hash('blowfish', '1' * 22, rounds=4, ident='2y'))[:29]`: `"$2y$04$111111111111111111111u"`,
	})
}

func TestFilesAndEnvironment(t *testing.T) {
	e := newEvaluator(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(dir)
	t.Setenv("HOME", "/home/me")
	if err := errors.Join(err, os.MkdirAll("dir/sub", 0o700), os.WriteFile("file", []byte("$ANSIBLE_VAULT;1.1;AES256\n"), 0o600),
		os.Symlink("dir/sub", "link"), os.Symlink("gone", "dangling"), os.Symlink("loop", "loop")); err != nil {
		t.Fatal(err)
	}
	const names = "['dir', 'file', 'link', 'dangling', 'gone']"
	e.check(t, map[string]string{
		names + ` | select('exists')`:      `["dir","file","link"]`,
		names + ` | select('link_exists')`: `["dir","file","link","dangling"]`,
		names + ` | select('directory')`:   `["dir","link"]`,
		names + ` | select('file')`:        `["file"]`,
		names + ` | select('link')`:        `["link","dangling"]`,
		names + ` | select('mount')`:       `[]`,
		`'link' is same_file 'dir/sub'`:    `true`,
		`'file' is vaulted_file`:           `true`,
		`'*' | fileglob`:                   `["file"]`,
		`['link/../x', 'dangling', 'loop'] | map('realpath') | map('relpath')`: `["dir/x","gone","loop"]`,
		`['~/a' | expanduser, '${HOME}/b' | expandvars]`:                       `["/home/me/a","/home/me/b"]`,
	})
}

func TestOnlyChanceTheClockAndFilesAreVolatile(t *testing.T) {
	e := newEvaluator(t)
	for expression, want := range map[string]bool{
		`5 | random`: true, `5 | random(seed='')`: false,
		`[1] | shuffle`: true, `[1] | shuffle(seed='')`: true, `[1] | shuffle(seed=1)`: false,
		`'%Y' | strftime`: true, `'%Y' | strftime(0)`: false,
		`'x' | password_hash('md5')`: true, `'x' | password_hash('md5', 'salt')`: false,
		`'x' | vault('p')`: true, `'x' | vault('p', 'salt')`: false,
		`'52' | random_mac`: true, `'/' is exists`: true, `'/' | realpath`: true, `'/' | fileglob`: true, `'/' | basename`: false,
	} {
		if result, err := e.eval(expression); err != nil || result.Volatile != want {
			t.Errorf("%s: volatile is %t (%v)", expression, result.Volatile, err)
		}
	}
}

func TestVaultValues(t *testing.T) {
	envelope, err := vault.Encrypt([]byte("hidden"), []byte("p"), "")
	if err != nil {
		t.Fatal(err)
	}
	foreign, err := vault.Encrypt([]byte("theirs"), []byte("hidden"), "")
	if err != nil {
		t.Fatal(err)
	}
	e := evaluator{
		engine: jinja.NewEngine(jinja.Options{Library: filters.Library(), Decrypt: func(sealed value.Sealed) (string, error) {
			plain, err := vault.KeyringOf("p").Decrypt([]byte(sealed))
			return string(plain), err
		}}),
		vars: value.DictOf("sealed", value.Sealed(envelope), "text", string(envelope), "foreign", value.Sealed(foreign),
			"outer", value.DictOf("a", &value.Template{Source: "{{ sealed }}"})),
	}
	e.check(t, map[string]string{
		`[sealed, outer.a, sealed ~ '!', 'hidden', text] | map('string') | select('vault_encrypted') | length`: `2`,
		`outer | to_json`: `"{\"a\": \"hidden\"}"`,
		`outer | to_nice_yaml(2) == 'a: !vault |\n' ~ text | indent(2, true)`: `true`,
	})
	if result, err := e.eval(`text | unvault('p')`); result.Value != "hidden" || !result.Secret {
		t.Errorf("unvault gives %+v (%v)", result, err)
	}
	e.check(t, map[string]string{
		`foreign | unvault(sealed)`:            `"theirs"`,
		`[foreign] | map('unvault', 'hidden')`: `["theirs"]`,
		`outer.a | unvault('p')`:               `"hidden"`,
	})
	for expression, want := range map[string]string{
		`sealed | unvault('other')`: "does not open",
		`absent | unvault('p')`:     "'absent' is undefined",
		`text | unvault(absent)`:    "'absent' is undefined",
	} {
		if _, err := e.eval(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", expression, err, want)
		}
	}
}

func TestRunawayCallsMeetALimit(t *testing.T) {
	e := newEvaluator(t)
	for _, expression := range []string{
		`range(30) | permutations`, `range(60) | combinations(30)`, `[0, 1] | product(repeat=500)`, `[0] | product(repeat=10**12)`,
		`[1] | batch(10**12, 0)`, `[1] | slice(10**12)`, `'a\nb' | indent(10**12)`, `'a' | center(10**12)`,
		`'a' | comment(prefix_count=10**12)`, `('a' * 10**5) | replace('a', 'b' * 10**5)`, `range(10**5) | join('b' * 10**5)`,
		`('a ' * 10**4) | wordwrap(1, wrapstring='b' * 10**5)`, `range(10**4) | to_json(indent=10**5)`,
		`'x' | password_hash(rounds=999999999)`, `'::/0' | ansible.utils.usable_range`,
	} {
		if _, err := e.eval(expression); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s gives the error %v", expression, err)
		}
	}
}

func TestUnknownNamesGetAHint(t *testing.T) {
	e := newEvaluator(t)
	for expression, want := range map[string]string{
		`1 | to_jsno`:                  `"to_json"`,
		`[1] | map('uper')`:            `"upper"`,
		`1 is defind`:                  `"defined"`,
		`1 | ipaddr`:                   `"ansible.utils.ipaddr"`,
		`1 | ansible.netcommon.ipaddr`: `ansible.netcommon`,
		`1 | param_list_compare`:       `full name`,
		`1 | community.general.jc`:     `community.general`,
	} {
		if _, err := e.eval(expression); !strings.Contains(diag.Hint(err), want) {
			t.Errorf("%s gives %v, with the hint %q", expression, err, diag.Hint(err))
		}
	}
}

// awkwardValues holds each type, and the edges of several.
const awkwardValues = `none; true; 0; -1; 3; 2**70; -2**63; 1.5; 'inf' | float; ''; 'a'; 'é\n'; '%'; '-'; '0.0.0.0/0'; '::1'; blob; day; omit; nope;
	[]; [[]]; [1, 'a']; [{}]; ['a', 'b']; (1,); {}; {1: [2]}; users; broken; holes; range(2); range`

func TestNoArgumentCausesAPanicOrAChange(t *testing.T) {
	e := newEvaluator(t)
	before := value.Repr(e.vars)
	library, values := filters.Library(), strings.Split(awkwardValues, ";")
	random := rand.New(rand.NewPCG(1, 2))
	for operator, functions := range map[string]map[string]*jinja.Function{"|": library.Filters, "is": library.Tests} {
		for _, name := range slices.Sorted(maps.Keys(functions)) {
			if name == "password_hash" || name == "vault" || !unicode.IsLetter(rune(name[0])) { // slow by design; not a name
				continue
			}
			for range 40 {
				arguments := make([]string, 1+functions[name].Required+random.IntN(3))
				for i := range arguments {
					arguments[i] = values[random.IntN(len(values))]
				}
				e.mustNotPanic(t, fmt.Sprintf("(%s) %s %s(%s)", arguments[0], operator, name, strings.Join(arguments[1:], ",")))
			}
		}
	}
	if value.Repr(e.vars) != before {
		t.Error("a filter changed a variable")
	}
}

func (e evaluator) mustNotPanic(t *testing.T, expression string) {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%s: %v", expression, cause)
		}
	}()
	result, err := e.eval(expression)
	if strings.Contains(fmt.Sprint(err), "&{") || strings.Contains(value.Str(result.Value), "[1, ..., 3]") {
		t.Errorf("%s shows an element that was never rendered: %v, %v", expression, result.Value, err)
	}
}

func FuzzTextFilters(f *testing.F) {
	f.Add("[?a > `1`].{b: c[::-1]} | sort_by(@, &b)", "http://[::1]:80/a-b c")
	f.Add("%Y-%m-%d %z", "2024-02-29 +01:00")
	f.Add("[s]\na = \"1,2\"", "10.0.0.1/30")
	e := newEvaluator(f)
	f.Fuzz(func(t *testing.T, a, b string) {
		e.vars.Update(value.DictOf("a", a, "b", b))
		for call := range strings.SplitSeq("users|json_query(a); b|to_datetime(a); a|strftime(0); a|urlsplit; a|urlize; a|urldecode; "+
			"a|wordwrap(3); a|title; a|pprint; a|striptags; a|b64decode(b); a|int(base=0); a|float; a|win_dirname; a|relpath(b); "+
			"a|human_to_bytes(b); {a: [b]}|to_yaml(default_style='>'); a|comment(newline=b); a|truncate(4, leeway=0); a is version(b, version_type='pep440'); "+
			"a|ansible.utils.ipaddr(b); b|ansible.utils.ipsubnet(a); a|ansible.utils.hwaddr('unix'); a|community.general.from_ini; "+
			"a|community.general.from_csv; a|community.general.to_seconds; a|regex_search(b, a)", "; ") {
			e.mustNotPanic(t, call)
		}
	})
}

func BenchmarkFilters(b *testing.B) {
	e := newEvaluator(b)
	for _, expression := range []string{
		`nope | default('yes') | bool`, `users | to_json`, `users | to_nice_yaml`, `twice | combine(indirect, recursive=true)`,
		`users | selectattr('admin') | map(attribute='name') | join(',')`, `candidates | unique | sort`,
		`'web-01.example.org' | regex_replace('^([a-z]+)-(\\d+).*$', '\\2')`, `'1.31.4' is version('1.30', '>=')`,
		`60 | random(seed='web-01')`, `'10.233.0.0/18' | ansible.utils.ipaddr('net') | ansible.utils.ipaddr(3)`, `'a' | hash('sha256')`,
	} {
		b.Run(expression, func(b *testing.B) {
			vars := e.engine.NewSession(jinja.SessionOptions{}).Bind(jinja.DictScope(e.vars))
			template := &value.Template{Source: "{% set r = " + expression + " %}"}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := vars.Render(template); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkLibrary(b *testing.B) {
	for b.Loop() {
		filters.Library()
	}
}
