package pysource

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func importsOf(source string) []string {
	var found []string
	for _, i := range Scan(source).Imports {
		text := fmt.Sprintf("%d:%s%s", i.Line, strings.Repeat(".", i.Level), i.Module)
		if i.Name != "" {
			text += ":" + i.Name
		}
		if i.Nested {
			text += "?"
		}
		found = append(found, text)
	}
	return found
}

func TestImports(t *testing.T) {
	for source, want := range map[string]string{
		"import a.b as c, d": "1:a.b 1:d",
		"from a import (b,  # one\n  c as d,\n)\nimport e": "1:a:b 1:a:c 4:e",
		"from a \\\n  import b":                            "1:a:b",
		"from . import a\nfrom ...b.c import *":            "1:.:a 2:...b.c",
		"from .import a":                                   "1:.:a",
		"try:\n\timport a\nexcept E: import b":             "2:a? 3:b?",
		"x = 1; import a; import b":                        "1:a 1:b",
		"if x: y = 1; import a":                            "1:a?",
		"\ufeffimport a\r\nimport b\r\n":                   "1:a 2:b",
		"'''\nimport a\n'''\n# import b":                   "",
		`x = "\"import a"; y = r'\''; import b`:            "1:b",
		"raise A from b\nx = yield from c":                 "",
		`f"{x["'"]:'>{w}} {{"` + "\nimport a":              "2:a",
		`f"\{x}" f'{"#"}'` + "\nimport a":                  "2:a",
	} {
		if got := importsOf(source); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func TestStripped(t *testing.T) {
	for source, want := range map[string]string{
		"def f():\n    '''a\n    b'''\n    pass  # c\n": "def f():\n    \"-\"\n\n    pass\n",
		"DOCUMENTATION = r'''\na\n'''\nx = '''\n'''\n":  "DOCUMENTATION = \"-\"\n\n\nx = '''\n'''\n",
		"# coding: latin-1\nx = [1,  # a\n 2]":          "# coding: latin-1\nx = [1,\n 2]",
		"x = ('a'\n'b')\n'c'.join(x)\nf'{x}'\nb'd'":     "x = ('a'\n'b')\n'c'.join(x)\nf'{x}'\nb'd'",
		"class A:\n    RETURN = 'kept'":                 "class A:\n    RETURN = 'kept'",
		"x = '#'":                                       "x = '#'",
	} {
		if got := Scan(source).Stripped(); got != want {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{"from . import (a", "f'{x:{", "'''\\", "from import", "RETURN = 'a' # b\n", "\\"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		stripped := Scan(source).Stripped()
		if strings.Count(stripped, "\n") != strings.Count(source, "\n") {
			t.Errorf("%q became %q, which has other line numbers", source, stripped)
		}
	})
}
