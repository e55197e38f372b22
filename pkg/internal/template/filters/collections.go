package filters

import "github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"

// collection holds what we have of one collection.
type collection struct {
	name           string
	filters, tests table
}

func collections() []collection {
	return []collection{
		{
			name:    "ansible.utils",
			filters: merged(ipaddrFilters(), ipmathFilters(), macFilters()),
			tests:   ipTests(),
		},
		{
			name:    "community.general",
			filters: merged(generalFilters(), listMergeFilters(), durationFilters(), configFilters()),
		},
	}
}

func (c collection) addTo(library jinja.Library) {
	add := func(to, functions table) {
		for name, f := range functions {
			to[c.name+"."+name] = f
		}
	}
	add(library.Filters, c.filters)
	add(library.Tests, c.tests)
}
