package pyre

import "testing"

func TestGlob(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"w*", "w/1", true}, {"w?", "wé", true}, {"w.", "wx", false}, {"w[1-3]", "w2", true}, {"w[!1-3]", "w2", false},
		{"w[]]", "w]", true}, {"w[", "w[", true}, {"w[3-1]", "w2", false}, {"w[^a]", "w^", true}, {`w\*`, `w\1`, true}, {"w[a-]", "w-", true},
	} {
		matches, err := Glob(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := matches(c.name); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
