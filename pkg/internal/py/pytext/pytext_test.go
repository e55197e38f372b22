package pytext

import (
	"slices"
	"strings"
	"testing"
)

const fails = "(an error)"

func TestSplitLines(t *testing.T) {
	for text, want := range map[string][2][]string{
		"":                    {nil, nil},
		"\n":                  {{""}, {""}},
		"a\r\nb\rc\n\nd":      {{"a", "b", "c", "", "d"}, {"a", "b", "c", "", "d"}},
		"a\fb\u2028é\u0085\n": {{"a", "b", "é", ""}, {"a\fb\u2028é\u0085"}},
		"a\tb\x1f\x85":        {{"a\tb\x1f\x85"}, {"a\tb\x1f\x85"}},
	} {
		if got := SplitLines(text, false); !slices.Equal(got, want[0]) {
			t.Errorf("%q as text: got %q", text, got)
		}
		if got := SplitByteLines(text); !slices.Equal(got, want[1]) {
			t.Errorf("%q as bytes: got %q", text, got)
		}
		if got := SplitLines(text, true); strings.Join(got, "") != text || len(got) != len(want[0]) {
			t.Errorf("%q with its line ends: got %q", text, got)
		}
	}
}

func TestCodecs(t *testing.T) {
	for _, c := range []struct {
		convert                 func(in, name, onError string) (string, error)
		in, name, onError, want string
	}{
		{Encode, "é", "UTF_8", Strict, "\xc3\xa9"},
		{Encode, "é", "utf-8-sig", Strict, "\xef\xbb\xbf\xc3\xa9"},
		{Encode, "", "utf-16", Strict, "\xff\xfe"},
		{Encode, "a", "utf-16-be", Strict, "\x00a"},
		{Encode, "a", "utf-32", Strict, "\xff\xfe\x00\x00a\x00\x00\x00"},
		{Encode, "€", "cp1252", Strict, "\x80"},
		{Encode, "€", "latin-1", Strict, fails},
		{Encode, "aé", "ascii", Ignore, "a"},
		{Encode, "aé", "ascii", Replace, "a?"},
		{Encode, "aé", "ascii", SurrogateEscape, fails},
		{Encode, "a", "klingon", Strict, fails},
		{Decode, "\ufeff\ufffd", "utf-8", Strict, "\ufeff\ufffd"},
		{Decode, "\ufeffa", "utf-8-sig", Strict, "a"},
		{Decode, "a\xe2\x82", "utf-8", Strict, fails},
		{Decode, "a\xe2\x82", "utf-8", Replace, "a\ufffd"},
		{Decode, "a\xe2\x82", "utf-8", Ignore, "a"},
		{Decode, "a\xe2\x82", "utf-8", SurrogateEscape, "a\xe2\x82"},
		{Decode, "\xfe\xff\x00a", "utf-16", Strict, "a"},
		{Decode, "a", "utf-16", Strict, fails},
		{Decode, "\xa4", "iso-8859-15", Strict, "€"},
		{Decode, "\x81", "cp1252", Strict, fails},
		{Decode, "a\xe9", "ascii", Ignore, "a"},
		{Decode, "a\xe9", "ascii", Strict, fails},
	} {
		got, err := c.convert(c.in, c.name, c.onError)
		if err != nil {
			got = fails
		}
		if got != c.want {
			t.Errorf("%q, %s, %s: got %q (%v), want %q", c.in, c.name, c.onError, got, err, c.want)
		}
	}
}

func TestUnescape(t *testing.T) {
	if got, err := UnescapeBytes(`é\xe9\n\u20ac\N\377`); got != "é\xe9\n\\u20ac\\N\xff" {
		t.Errorf("as bytes: got %q, %v", got, err)
	}
	for text, want := range map[string]string{
		`a\tb\\n\'`:            "a\tb\\n'",
		`\xe9\u20ac\U0001F600`: "é€😀",
		`\1011\0\8\d`:          "A1\x00\\8\\d",
		"a\\\nb\\":             `ab\`,
		`\x4`:                  fails,
		`\U00110000`:           fails,
		`\N{DASH}`:             fails,
	} {
		got, err := Unescape(text)
		if err != nil {
			got = fails
		}
		if got != want {
			t.Errorf("%s: got %q (%v), want %q", text, got, err, want)
		}
	}
}
