package pyliteral

import (
	"errors"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

var literals = map[string]string{
	"0x1F": "31", "1_000": "1000", "00": "0", "- 5": "-5", "-(1)": "-1", "1e3": "1000.0", "5.": "5.0", "09.5": "9.5",
	"-99999999999999999999": "-99999999999999999999", "1 # note": "1", "1,2": "[1, 2]", "(3)": "3", "(1,),": "[[1]]",
	"{'a': [None, True],}": "{'a': [None, True]}", "{1, 1}": "[1]", "set()": "[]", "...": "'...'", "1+2j": "'(1+2j)'",
	`'a' "b"`: "'ab'", `"""a"b"""`: `'a"b'`, `r'\n'`: `'\\n'`, `'\x41\101\u00e9\d'`: `'AAé\\d'`, `b'\xc3\xa9'`: "'é'",
}

func TestLiterals(t *testing.T) {
	for text, want := range literals {
		if got, _, err := Parse(text); err != nil || value.Repr(got) != want {
			t.Errorf("%s: got %s, %v, want %s", text, value.Repr(got), err, want)
		}
	}
}

func TestText(t *testing.T) {
	for _, text := range []string{
		"", "#x", "true", "Trueish", "0644", "1.2.3", "1__0", "1e", "0x1p3", "inf", "--5", "-True", "1+1", "1;", "[1,,]", "{1: 2, 3}",
		`{"k": true}`, "'open", "f'x'", "b'a' 'b'", "b'é'", `'\x4'`, "{{ x }}", "{[1]: 2} x", strings.Repeat("[", 100_000),
	} {
		if got, _, err := Parse(text); !errors.Is(err, ErrNotLiteral) {
			t.Errorf("%.20s: got %v, %v", text, got, err)
		}
	}
}

// What was read once reads the same from its own repr.
func FuzzParse(f *testing.F) {
	for text := range literals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, _, err := Parse(text)
		printed := value.Repr(v)
		if err != nil || strings.Contains(printed, "inf") || len(printed) > maxDepth {
			return
		}
		if again, _, err := Parse(printed); err != nil || value.Repr(again) != printed {
			t.Errorf("%s reads back as %s, %v", printed, value.Repr(again), err)
		}
	})
}
