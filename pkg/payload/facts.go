package payload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/payload/internal/modules"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// setupOnly lists the arguments of gather_facts that no other facts module is given.
var setupOnly = []string{"gather_subset", "gather_timeout", "filter", "fact_path"}

func buildGatherFacts(d *draft) error {
	names, err := d.factsModules()
	if err != nil {
		return err
	}
	d.drop("parallel")
	if len(names) == 1 && isSetup(names[0]) {
		return d.runBackend("setup")
	}
	var inPython []namedModule
	arguments, commands := &value.Dict{}, &value.Dict{}
	for _, name := range names {
		module := namedModule{name: name}
		if module.Module, err = d.helper(name); err != nil {
			return fmt.Errorf("facts_modules: %w", err)
		}
		args, err := d.defaultsOf(module)
		if err != nil {
			return err
		}
		args.Update(d.args.Filter(func(option string, _ any) bool { return isSetup(name) || !slices.Contains(setupOnly, option) }))
		arguments.Set(name, args)
		if module.Style == modules.Python {
			inPython = append(inPython, module)
			continue
		}
		command, err := d.programCommand(module, args)
		if err != nil {
			return err
		}
		commands.Set(name, command)
	}
	return d.runPython("gather", value.DictOf("arguments", arguments, "commands", commands, "files", d.fileNames()), inPython...)
}

// factsModules returns the modules that gather facts. On a POSIX host "smart" is setup, and comes last.
func (d *draft) factsModules() ([]string, error) {
	names := d.builder.options.Config.List(setting.Of("FACTS_MODULES"))
	v, _, err := d.Scope.Get("ansible_facts_modules")
	if err != nil {
		return nil, err
	}
	if text, isText := v.(string); isText {
		names = strings.Fields(strings.ReplaceAll(text, ",", " "))
	} else if v != nil {
		names = each.Map(flatten([]any{v}), value.Str)
	}
	if i := slices.Index(names, "smart"); i >= 0 {
		names = slices.Concat(names[:i], names[i+1:], []string{fqcn.Legacy + ".setup"})
	}
	return names, nil
}

func isSetup(name string) bool {
	return fqcn.Short(name) == "setup"
}
