package callback

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
)

// choice names the callbacks that a run may need. Python has the last word on each.
type choice struct {
	stdout  string   // empty for our own display
	enabled []string // by the settings
	found   []string // in plugin directories, and perhaps in no need of enabling
}

func choose(index *content.Index, config *ansiblecfg.Config, showsText bool) (c choice) {
	stdout := config.String(setting.Of("DEFAULT_STDOUT_CALLBACK"))
	isOurs := fqcn.Short(stdout) == "default" && index.File(content.Callback, fqcn.Candidates(stdout, nil)[0]) == "" ||
		stdout == fqcn.Builtin+".default"
	if showsText && !isOurs {
		c.stdout = stdout
	}
	c.enabled = slices.DeleteFunc(config.List(setting.Of("CALLBACKS_ENABLED")), func(name string) bool { return name == "" })
	for _, path := range index.Files(content.Callback) {
		if !waitsToBeNamed(path) {
			c.found = append(c.found, strings.TrimSuffix(filepath.Base(path), ".py"))
		}
	}
	slices.Sort(c.found)
	return c
}

func (c choice) names() []string {
	return slices.DeleteFunc(slices.Concat([]string{c.stdout}, c.found, c.enabled), func(name string) bool { return name == "" })
}

// waitsToBeNamed reports whether a file plainly says that it runs only if a setting names it.
func waitsToBeNamed(path string) bool {
	source, _ := os.ReadFile(path) // Python reports the error
	return regexp.MustCompile(`(?m)^[ \t]+CALLBACK_(NEEDS_ENABLED *= *True|TYPE *= *['"]stdout['"])[ \t\r]*(#.*)?$`).Match(source)
}
