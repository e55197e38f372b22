package access

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// twoValues returns a low and a high value for a row. The high one is not its default.
func twoValues(row *setting.Row) (low, high string) {
	switch row.Sources.Default {
	case "True":
		return "yes", "no"
	case "False":
		return "no", "yes"
	case "ssh":
		return "local", "podman"
	case "ssh_askpass":
		return "sshpass", "disable"
	}
	switch {
	case row.Name == "DEFAULT_BECOME_METHOD":
		return "su", "doas"
	case strings.HasSuffix(strings.ToLower(row.Name), "_file"):
		return "/7", "/8"
	}
	return "7", "8"
}

// resolveWith returns the settings that a job runs with when some of a row's sources are set.
func resolveWith(t *testing.T, row *setting.Row, given map[string]string) (resolved string) {
	t.Run("", func(t *testing.T) {
		variables, sections := map[string]string{}, map[string]string{}
		if strings.HasPrefix(row.Name, "become.su.") {
			variables["ansible_become_method"] = "su"
		}
		for source, text := range given {
			switch section, key, isKey := strings.Cut(source, "."); {
			case isKey:
				sections[section] += key + "=" + text + "\n"
			case slices.Contains(row.Vars, source):
				variables[source] = text
			default:
				t.Setenv(source, text)
			}
		}
		var file string
		for section, keys := range sections {
			file += fmt.Sprintf("[%s]\n%s", section, keys)
		}
		defined, _ := json.Marshal(variables)
		job, err := build(t, string(defined), file)
		runner, runnerErr := NewRunner(record.Access{}, record.Access{}, config(t, file))
		if err := cmp.Or(err, runnerErr); err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(Resolve(job, runner))
		resolved = string(text)
	})
	return resolved
}

func TestEachSourceInTheTableCountsAtItsRank(t *testing.T) {
	for _, row := range setting.All() {
		if row.Area != setting.Host || row.Class != setting.Honoured {
			continue
		}
		variables := slices.DeleteFunc(slices.Clone(row.Vars), func(name string) bool { return name == "inventory_hostname" })
		slices.Reverse(variables)
		sources := slices.Concat(variables, row.Sources.Env, row.Sources.INI) // the highest first
		low, high := twoValues(row)
		for i, source := range sources {
			given := map[string]string{source: high}
			alone := resolveWith(t, row, given)
			if alone == resolveWith(t, row, nil) {
				t.Errorf("%s: %s has no effect", row.Name, source)
			}
			for _, lower := range sources[i+1:] {
				given[lower] = low
			}
			if got := resolveWith(t, row, given); got != alone {
				t.Errorf("%s: %s alone gives %s, but over its lower sources %s", row.Name, source, alone, got)
			}
		}
	}
}
