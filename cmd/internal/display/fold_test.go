package display

import (
	"strings"
	"testing"
	"time"
)

func TestFold(t *testing.T) {
	for hosts, want := range map[string]string{
		"":                                     "",
		"b a a":                                "a, b",
		"h003 h001 h002 h030":                  "h[001-003,030]",
		"h9 h10 h11 h011":                      "h[9-11,011]",
		"web1.dc2 web2.dc2 web3.dc2 web1.dc3":  "web1.dc3, web[1-3].dc2",
		"10.0.0.1 10.0.0.2 db7":                "10.0.0.[1-2], db7",
		"h99999999999999999998 h9 h0000000000": "h[9,0000000000,99999999999999999998]",
	} {
		if got := Fold(strings.Fields(hosts)); got != want {
			t.Errorf("%s: got %s, want %s", hosts, got, want)
		}
	}
}

func TestProgressNamesTheSlowestHosts(t *testing.T) {
	bar, now := &progressBar{done: 5, expected: 10}, time.Now()
	for i, host := range []string{"fresh", "a", "b", "c", "d\x1b"} {
		bar.running.Store(&runningJob{host, now.Add(-time.Duration(i) * 40 * time.Second)}, nil)
	}
	const want = `[##########----------] 5/10 waiting for d\u001b (2m40s), c (2m0s), b (1m20s), 1 more`
	if got := bar.text(now); got != want {
		t.Errorf("got %s", got)
	}
}
