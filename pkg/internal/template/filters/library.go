// Package filters holds the filters and tests of Jinja and ansible.builtin, and the most used ones
// of ansible.utils and community.general. Each file covers one theme and opens with its table.
//
// A filter never changes its input. One whose result depends on chance, the clock or the file
// system marks its call as volatile. No error quotes a value, which might be a secret.
package filters

import (
	"maps"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// table maps the names that templates use to their functions.
type table = map[string]*jinja.Function

// Library returns every filter and test. The caller owns the maps.
func Library() jinja.Library {
	library := jinja.Library{
		Filters: merged(
			logicFilters(), textFilters(), layoutFilters(), htmlFilters(), urlFilters(), regexFilters(),
			numberFilters(), sizeFilters(), listFilters(), selectionFilters(), orderFilters(), setFilters(),
			combinationFilters(), dictFilters(), jsonFilters(), yamlFilters(), encodingFilters(), hashFilters(),
			secretFilters(), pathFilters(), fileFilters(), timeFilters(), randomFilters(),
		),
		Tests:     merged(typeTests(), comparisonTests(), resultTests(), regexTests(), urlTests(), fileTests(), versionTests(), secretTests()),
		Elsewhere: map[string]string{},
	}
	for _, c := range collections() {
		c.addTo(library)
	}
	// ansible-core still routes these short names, from the time when it had them.
	for _, name := range []string{"json_query", "random_mac"} {
		library.Filters[name] = library.Filters["community.general."+name]
	}
	return library
}

func merged(tables ...table) table {
	size := 0
	for _, t := range tables {
		size += len(t)
	}
	all := make(table, size)
	for _, t := range tables {
		maps.Copy(all, t)
	}
	return all
}
