package hostname

import (
	"fmt"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"oak": "oak 0 true", "oak:22": "oak 22 true", "w[1:2].x:22": "w[1:2].x 22 true", "é_a:022": "é_a 22 true",
		"::1": "::1 0 true", "2001:db8::1:22": "2001:db8::1:22 0 true", "[::1]:22": "::1 22 true", "[::[a:f]]:22": "::[a:f] 22 true",
		"oak:ssh": "oak:ssh 0 false", "oak_:22": "oak_:22 0 false", "[::1]": "[::1] 0 false", "": " 0 false",
	} {
		if got := strings.TrimSuffix(fmt.Sprintln(Split(text)), "\n"); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

var expansions = map[string]string{
	"w[08:10].x": "[w08.x w09.x w10.x]", "[:2]": "[0 1 2]", "w[1:6:2]": "[w1 w3 w5]", "[y:B]": "[y z A B]", "[1:2][a:b]": "[1a 1b 2a 2b]",
	"w[5:1]": "backwards", "w[01:100]": "equally long", "w[1:]": "want [FIRST:LAST]", "w[1:a]": "two numbers", "w[1:2:0]": "step",
	"w[1:2": "never closed", "[2001:db8::1]": "IPv6", "h[0:99999999999]": "limit", "h[0:99999999999999999999]": "limit",
	"h[-9223372036854775808:9223372036854775807]": "limit", "[0:999][0:999][0:999]": "limit",
}

func TestExpand(t *testing.T) {
	for pattern, want := range expansions {
		if got := fmt.Sprint(Expand(pattern)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", pattern, got, want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	for pattern := range expansions {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		host, _, _ := Split(pattern)
		names, err := Expand(host)
		if err == nil && (len(names) == 0 || len(names) > MaxHosts || strings.Contains(names[0], "[")) {
			t.Errorf("got %d names, from %q", len(names), names[:min(len(names), 1)])
		}
	})
}
