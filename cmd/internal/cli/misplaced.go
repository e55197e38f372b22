package cli

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// flagOwners has a line for each way to type a flag, with the programs that have it. A test keeps it current.
//
//go:embed flag-owners.txt
var flagOwners string

// misplacedFlag returns the error for the first unknown flag of a spelt-out command line, if other programs have it.
func misplacedFlag(args []string, flags []*kong.Flag) error {
	named := byName(flags)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, _ := strings.Cut(args[i], "=")
		if flag := named[name]; flag != nil {
			if takesValue(flag) {
				i++
			}
			continue
		}
		if len(name) > 2 && name[0] == '-' && name[1] != '-' { // a short flag with its value
			name = name[:2]
		}
		for line := range strings.Lines(flagOwners) {
			if words := strings.Fields(line); words[0] == name {
				return diag.WithHint(fmt.Errorf("unknown flag %s", name), name+" is a flag of "+inWords(words[1:]))
			}
		}
	}
	return nil
}

func inWords(names []string) string {
	last := len(names) - 1
	return strings.TrimPrefix(strings.Join(names[:last], ", ")+" and "+names[last], " and ")
}
