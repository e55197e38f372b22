// Package filters holds the filters and tests of Jinja and ansible.builtin, and the most used ones
// of ansible.utils and community.general. Each file covers one theme and opens with its table.
//
// A filter never changes its input. One whose result depends on chance, the clock or the file
// system marks its call as volatile. No error quotes a value, which might be a secret.
package filters

import (
	"maps"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// table maps the names that templates use to their functions.
type table = map[string]*jinja.Function

// rearranging names the filters that return texts from their input unchanged, so that a vault value
// stays one. Those that never look at the texts use keepingSeals instead.
const rearranging = `string int truncate random shuffle batch slice flatten min max sort dictsort groupby
	unique union intersect difference symmetric_difference zip zip_longest product permutations combinations
	items dict2items items2dict rekey_on_member subelements extract
	community.general.json_query community.general.dict community.general.dict_kv community.general.groupby_as_dict
	community.general.keep_keys community.general.remove_keys community.general.replace_keys
	community.general.lists_union community.general.lists_intersect community.general.lists_difference
	community.general.lists_symmetric_difference community.general.lists_mergeby`

// keepingSeals declares that a function is written to get [jinja.Unsealed] values.
func keepingSeals(f *jinja.Function) *jinja.Function {
	f.Seals = jinja.KeepsSeals
	return f
}

// Library returns every filter and test. The caller owns the maps.
func Library() jinja.Library {
	library := jinja.Library{
		Filters: merged(
			logicFilters(), textFilters(), layoutFilters(), htmlFilters(), urlFilters(), regexFilters(),
			numberFilters(), sizeFilters(), listFilters(), selectionFilters(), orderFilters(), setFilters(),
			combinationFilters(), dictFilters(), jsonFilters(), yamlFilters(), encodingFilters(), hashFilters(),
			secretFilters(), pathFilters(), fileFilters(), timeFilters(), randomFilters(),
		),
		Tests: merged(typeTests(), comparisonTests(), resultTests(), regexTests(), urlTests(), fileTests(), versionTests(), secretTests()),
	}
	addCollection(library.Filters, "ansible.utils", ipaddrFilters(), ipmathFilters(), macFilters())
	addCollection(library.Tests, "ansible.utils", ipTests())
	addCollection(library.Filters, "community.general", generalFilters(), listMergeFilters(), durationFilters(), configFilters())
	for name := range strings.FieldsSeq(rearranging) {
		library.Filters[name].Seals = jinja.RestoresSeals
	}
	// ansible-core still routes these short names, from the time when it had them.
	for _, name := range []string{"json_query", "random_mac"} {
		library.Filters[name] = library.Filters["community.general."+name]
	}
	return library
}

// addCollection adds what we have of a collection, by its full names.
func addCollection(to table, collection string, tables ...table) {
	for name, f := range merged(tables...) {
		to[collection+"."+name] = f
	}
}

func merged(tables ...table) table {
	all := table{}
	for _, t := range tables {
		maps.Copy(all, t)
	}
	return all
}
