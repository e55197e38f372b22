package payload

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// systemFilters is where plugin_filters_cfg points by default.
const systemFilters = "/etc/ansible/plugin_filters.yml"

// rejectList holds the modules that the administrator has forbidden.
type rejectList struct {
	file  string
	names []string
}

// readRejectList passes over a file that it cannot use, with a warning, as Ansible does.
func readRejectList(options Options) rejectList {
	named := options.Config.Path(setting.Of("PLUGIN_FILTERS_CFG"))
	file := cmp.Or(named, systemFilters)
	names, err := rejectedNames(file)
	if err != nil && (named != "" || !errors.Is(err, fs.ErrNotExist)) {
		options.Log.Warn(err.Error() + "; so plugin_filters_cfg forbids no module")
	}
	return rejectList{file, names}
}

func rejectedNames(file string) ([]string, error) {
	document, err := yaml11.Load(file, yaml11.Options{Data: true})
	if err != nil {
		return nil, err
	}
	filters, _ := document.Value.(*value.Dict)
	if version, _ := filters.Get("filter_version"); strings.TrimSpace(value.Str(version)) != "1.0" {
		return nil, diag.Place{File: file}.Errorf("filter_version must be 1.0")
	}
	items, isList := value.Items(value.Field[any](filters, "module_rejectlist"))
	if !isList {
		return nil, diag.Place{File: file}.Errorf("module_rejectlist must be a list")
	}
	return each.Map(items, func(item any) string { return fqcn.Short(value.Str(item)) }), nil
}

// check refuses a module by any of the names that lead to it.
func (l rejectList) check(names []string) error {
	for _, name := range names {
		if short := fqcn.Short(name); slices.Contains(l.names, short) {
			return fmt.Errorf("the module %s is forbidden by %s", short, l.file)
		}
	}
	return nil
}
