package lookups

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func vars(c *jinja.Call) ([]any, error) {
	if kind := firstNotText(c.Rest); kind != "" {
		return nil, jinja.TypeErrorf(phrase.BadVariableType, kind)
	}
	return eachText(variable)(c)
}

func variable(c *jinja.Call, name string, o *options) ([]any, error) {
	found, ok, err := c.Vars().Lookup(name)
	if !ok {
		found = o.get("default", jinja.Undefinedf(phrase.NoVariable+": '%[1]s' is undefined", name))
	}
	return []any{found}, err
}

func varNames(c *jinja.Call) ([]any, error) {
	if kind := firstNotText(c.Rest); kind != "" {
		return nil, jinja.TypeErrorf("%s: a pattern must be text, not %s", phrase.BadPatternType, kind)
	}
	return eachText(namesMatching)(c)
}

func namesMatching(c *jinja.Call, pattern string, _ *options) ([]any, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return nil, phrase.Errorf(phrase.BadPattern+": %w", pattern, err)
	}
	names, err := c.Vars().Names()
	if err != nil {
		return nil, err
	}
	// The variable vars does not hold itself, but is a name like any other.
	if c.Vars().Has("vars") && !slices.Contains(names, "vars") {
		names = append(slices.Clip(names), "vars")
	}
	var results []any
	for _, name := range names {
		match, err := re.Search(name)
		if err != nil {
			return nil, err
		}
		if match != nil {
			results = append(results, name)
		}
	}
	return results, nil
}

func env(_ *jinja.Call, term string, o *options) ([]any, error) {
	words := strings.Fields(term)
	if len(words) == 0 {
		return nil, errors.New("needs the name of an environment variable")
	}
	if text, ok := os.LookupEnv(words[0]); ok {
		return []any{text}, nil
	}
	fallback := pyvalue.Get(o.given, "default", "")
	if jinja.IsMissing(fallback) {
		fallback = jinja.Undefinedf("the environment variable %q is not set", words[0])
	}
	return []any{fallback}, nil
}

func (o Options) inventoryHostnames(c *jinja.Call) ([]any, error) {
	if o.Hosts == nil {
		return nil, errors.New("there is no inventory here")
	}
	patterns := each.Map(spread(c.Rest), value.Str)
	if len(patterns) == 0 {
		return nil, nil
	}
	names, err := o.Hosts(strings.Join(patterns, ","))
	return texts(names), err
}
