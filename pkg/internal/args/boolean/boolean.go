// Package boolean reads the spellings of true and false that Ansible's options and settings accept.
// YAML's and the bool filter's are other, smaller sets.
package boolean

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Parse returns what a value means, and whether it is a spelling of true or false at all.
func Parse(v any) (truth, ok bool) {
	if number, isFloat := v.(float64); isFloat {
		return number == 1, number == 1 || number == 0
	}
	switch strings.ToLower(strings.TrimSpace(value.Str(v))) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// IsYes takes all that is not a spelling of true for false, as Ansible's actions and lookups do.
func IsYes(v any) bool {
	truth, _ := Parse(v)
	return truth
}
