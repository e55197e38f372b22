// Package lookups holds Ansible's lookup plugins, and renders template files.
//
// A lookup is a jinja.Function that takes its terms in Rest and its options in Keywords, and gives
// a list. It finds files through the variables ansible_search_path and playbook_dir. One that runs
// a command, fetches a URL or writes a file first asks whether its session allows that.
package lookups

import (
	"cmp"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// Options are what lookups need beyond the variables. Each may be nil.
type Options struct {
	Keys   *vault.Keyring
	Hosts  func(pattern string) ([]string, error)
	Config *ansiblecfg.Config
}

// New returns every lookup by its name, for jinja.Library.
func New(o Options) map[string]*jinja.Function {
	passwords := &passwordStore{}
	table := map[string]*jinja.Function{
		"cartesian":           pure(carrying(cartesian)),
		"config":              pure(strict(eachText(o.config))),
		"csvfile":             strict(csvFile),
		"dict":                pure(carrying(dictEntries)),
		"env":                 pure(define(jinja.Raw, eachText(env))),
		"file":                strict(eachText(o.file)),
		"fileglob":            strict(eachText(fileGlob)),
		"filetree":            strict(fileTrees),
		"first_found":         define(jinja.Raw, firstFound),
		"flattened":           pure(carrying(flattened)),
		"indexed_items":       pure(carrying(indexedItems)),
		"ini":                 strict(eachText(ini)),
		"inventory_hostnames": strict(o.inventoryHostnames),
		"items":               pure(carrying(items)),
		"lines":               strict(eachText(lines)),
		"list":                pure(define(jinja.Lazy, list)),
		"nested":              pure(carrying(nested)),
		"password":            strict(eachText(passwords.lookup)),
		"pipe":                strict(eachText(pipe)),
		"random_choice":       carrying(randomChoice),
		"sequence":            pure(strict(sequence)),
		"subelements":         pure(strict(subelements)),
		"template":            define(jinja.Lazy, eachText(o.template)),
		"together":            pure(carrying(together)),
		"unvault":             strict(eachText(o.unvault)),
		"url":                 strict(eachText(fetchURL)),
		"varnames":            pure(strict(varNames)),
		"vars":                pure(define(jinja.Lazy, vars)),
	}
	for _, name := range []string{"cartesian", "filetree", "flattened"} {
		table["community.general."+name] = table[name]
	}
	return table
}

type lookup func(c *jinja.Call) ([]any, error)

// pure declares that a lookup is not random, and reads nothing that a run can change.
// None of them computes text from its terms, so a vault value stays one.
func pure(f *jinja.Function) *jinja.Function {
	f.Pure, f.Seals = true, jinja.RestoresSeals
	return f
}

func strict(run lookup) *jinja.Function { return define(jinja.Strict, run) }

func carrying(run lookup) *jinja.Function { return define(jinja.Carrying, run) }

func define(mode jinja.Mode, run lookup) *jinja.Function {
	return &jinja.Function{Rest: true, Keywords: true, Mode: mode, Run: func(c *jinja.Call, _ any) (any, error) {
		results, err := run(c)
		if err := cmp.Or(err, jinja.CheckItems(len(results))); err != nil {
			return nil, err
		}
		return value.NewList(results...), c.Spend(len(results))
	}}
}

// eachText makes a lookup whose terms are texts, each with results of its own. The options that
// a term sets hold for later terms too, unless run resets them.
func eachText(run func(c *jinja.Call, term string, o *options) ([]any, error)) lookup {
	return func(c *jinja.Call) ([]any, error) {
		var results []any
		o := &options{given: c.Keywords}
		for _, term := range c.Rest {
			if undefined, ok := term.(*jinja.Undefined); ok {
				return nil, undefined
			}
			text, ok := term.(string)
			if !ok {
				return nil, jinja.TypeErrorf("a term must be text, not %s", value.TypeName(term))
			}
			found, err := run(c, text, o)
			if err = cmp.Or(o.err, err); err != nil {
				return nil, err
			}
			results = append(results, found...)
		}
		return results, nil
	}
}

// firstNotText returns the type of the first term that is neither text nor undefined, or "".
func firstNotText(terms []any) string {
	for _, term := range terms {
		switch term.(type) {
		case string, *jinja.Undefined:
		default:
			return value.TypeName(term)
		}
	}
	return ""
}

func texts(all []string) []any { return value.ListOf(all).Items }
