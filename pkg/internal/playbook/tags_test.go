package playbook

import (
	"strings"
	"testing"
)

func TestSelection(t *testing.T) {
	tasks := []string{"", "x", "x y", "always", "never", "never x"}
	for _, c := range []struct{ only, skip, want string }{
		{"", "", "++++--"},
		{"x", "", "-+++-+"},
		{"all", "y", "++-+--"},
		{"tagged", "", "-+++--"},
		{"untagged", "", "+--+--"},
		{"never", "always", "----++"},
		{"", "all", "---+--"},
		{"", "all always", "------"},
		{"", "tagged", "+-----"},
		{"", "untagged", "-+++--"},
	} {
		got := ""
		for _, tags := range tasks {
			admitted := Selection{strings.Fields(c.only), strings.Fields(c.skip)}.admits(strings.Fields(tags))
			got += map[bool]string{true: "+", false: "-"}[admitted]
		}
		if got != c.want {
			t.Errorf("-t %q --skip-tags %q selects %s of %q, want %s", c.only, c.skip, got, tasks, c.want)
		}
	}
}
