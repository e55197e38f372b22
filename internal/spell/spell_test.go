package spell

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"forks", "ping", "pip", "log-level", "lineinfile"}
	for word, want := range map[string]string{
		"froks": "forks", "pign": "ping", "pin": "ping", "log_level": "log-level", "LineInFile": "lineinfile",
		"timeout": "", "": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
