package pyini

import (
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		options    Options
		text, want string
	}{
		{Options{}, "[s]\nKey = a ; b\r\nc: d=e", `{'Key': 'a ; b', 'c': 'd=e'}`},
		{Options{Normalize: strings.ToLower, InlineComments: true}, "[s] ; x\nKey = a;b ; c", `{'key': 'a;b'}`},
		{Options{}, "[s]\na = 1\n\n# c\n  2\n\nb =\n [t]", `{'a': '1\n\n2', 'b': '\n[t]'}`},
		{Options{}, "[DEFAULT]\na=1\nb=2\n[s]\nb=3\n[DEFAULT]\nc=4", `{'a': '1', 'b': '3', 'c': '4'}`},
		{Options{AllowNoValue: true, FirstSection: "s"}, "a\nb=", `{'a': None, 'b': ''}`},
		{Options{}, "[s]\na", "line 2: want key = value or a [section]"},
		{Options{File: "f"}, "a=1", "f:1: a setting comes before any section"},
		{Options{File: "f"}, "[s]\n[s]", "f:2: section [s] appears twice"},
		{Options{File: "f"}, "[s]\na=1\n\na=2", "f:4: a is already set on line 2"},
	} {
		var got string
		if file, err := Parse(c.text, c.options); err != nil {
			got = err.Error()
		} else {
			got = value.Repr(file.Section("s"))
		}
		if got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}
