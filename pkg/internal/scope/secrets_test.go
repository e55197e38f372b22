package scope

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestMaskMessage(t *testing.T) {
	secrets := &Secrets{vaulted: map[string]bool{}, plain: map[string]bool{}, spellings: map[string]string{}, lengths: map[byte][]int{}}
	secrets.add(value.NewList("hunter", "hunter22", "one\n'two'\n", "is", 4711, true, "", "ann"), true)
	secrets.add("ann", false)
	for message, want := range map[string]string{
		"no /x/hunter22/y or myhunters": "no /x/********/y or my********s",
		"raw one\n'two'.":               "raw ********.",
		`quoted "one\n'two'\n"`:         `quoted "********"`,
		"this is missing":               "this ******** missing",
		"port 4711: True for ann":       "port ********: True for ann",
		"cut at hunt":                   "cut at hunt",
	} {
		if got := secrets.MaskMessage(message); got != want {
			t.Errorf("%q became %q", message, got)
		}
	}
}
