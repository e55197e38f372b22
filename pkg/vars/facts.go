package vars

import (
	"fmt"
	"os"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// readFacts returns each host's facts from a file of saved records. Later records win.
// It returns nil for no path, and for a directory, whose files are read as hosts need them.
func readFacts(path string) (map[string]*value.Dict, error) {
	if path == "" || system.IsDir(path) {
		return nil, nil
	}
	if !system.Exists(path) {
		return nil, fmt.Errorf("%s: there is no such directory or file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	facts := map[string]*value.Dict{}
	for r, err := range record.NewReader(file, path).All() {
		if err != nil {
			return nil, err
		}
		known := record.Record{Facts: facts[r.Host]}
		known.AddFacts(r.Facts)
		// These actions put variables where a module puts facts.
		setsVariables := slices.Contains([]string{"set_fact", "include_vars", "debug"}, fqcn.Short(r.Module))
		if !r.Status.IsFailure() && !setsVariables {
			known.AddFacts(value.Field[*value.Dict](r.Result, "ansible_facts"))
		}
		if known.Facts != nil {
			facts[r.Host] = known.Facts
		}
	}
	if len(facts) == 0 {
		return nil, diag.WithHint(fmt.Errorf("%s: no record in it holds facts", path),
			"save some with: payload-build -m setup | remote-exec --save FILE")
	}
	return facts, nil
}
