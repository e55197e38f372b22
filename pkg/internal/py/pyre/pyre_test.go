package pyre_test

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
)

const roomy = 1 << 20

func groups(re *pyre.Regexp, match *pyre.Match) any {
	if match == nil {
		return nil
	}
	all := make([]any, re.Groups()+1)
	for i := range all {
		if text, matched := match.Group(i); matched {
			all[i] = text
		}
	}
	return all
}

// answers gives finditer, match, fullmatch and sub, or nil for an invalid pattern.
func answers(t *testing.T, pattern, text string) any {
	t.Helper()
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil
	}
	matches, err1 := re.FindAll(text, 0)
	atStart, err2 := re.Match(text)
	whole, err3 := re.FullMatch(text)
	replaced, _, err4 := re.Replace(text, `<\g<0>>`, 0, roomy)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		t.Errorf("%q on %q: %v", pattern, text, err)
	}
	found := []any{}
	for _, match := range matches {
		found = append(found, groups(re, &match))
	}
	return []any{found, groups(re, atStart), groups(re, whole), replaced}
}

// Each line of the file is a generated pattern, a text, and the answers of Python 3.14.
func TestAnswersArePythons(t *testing.T) {
	recorded, err := os.ReadFile("testdata/python.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(recorded)) {
		var c [3]any
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if got := answers(t, c[0].(string), c[1].(string)); !reflect.DeepEqual(got, c[2]) {
			t.Errorf("%q on %q\n got %q\nwant %q", c[0], c[1], got, c[2])
		}
	}
}

func TestReplacements(t *testing.T) {
	re, err := pyre.Compile(`(?P<first>a)(b)?`, 0)
	if err != nil {
		t.Fatal(err)
	}
	for replacement, want := range map[string]string{
		`\1\2`: "a", `\g<first>\g<1>0`: "aa0", `\n\\\.`: "\n\\\\.", `\101\0`: "A\x00", `$1`: "$1",
		`\3`: "error", `\g<other>`: "error", `\q`: "error", `\`: "error", `\g<1`: "error", `\777`: "error",
	} {
		got, _, err := re.Replace("a", replacement, 0, roomy)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", replacement, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	exploding, err := pyre.Compile(`(a*)*\1(?=b)`, 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := exploding.Search(strings.Repeat("a", 100)); !errors.Is(err, pyre.ErrTimeout) {
		t.Errorf("an exploding pattern gives %v", err)
	}
	if _, _, err := exploding.Replace("b", "long text", 0, 5); err == nil {
		t.Error("a result past the size limit was built")
	}
	if _, err := pyre.Compile(strings.Repeat("(", 100_000), 0); err == nil {
		t.Error("endless nesting was accepted")
	}
}

func FuzzEscapedTextMatchesItself(f *testing.F) {
	for _, seed := range []string{"a.b*c", "(?x) #\n", `[\]-^`, "é{2}$", `(?P<n>\d+)(?(n)a|b)`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = pyre.Compile(text, 0) // must not panic
		re, err := pyre.Compile(pyre.Escape(text), pyre.Verbose)
		if err != nil {
			t.Fatal(err)
		}
		if match, err := re.FullMatch(text); match == nil {
			t.Errorf("no match: %v", err)
		}
	})
}
