package lookups

import (
	"cmp"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func sequence(c *jinja.Call) ([]any, error) {
	if len(c.Rest) == 0 && c.Keywords.Len() > 0 {
		c.Rest = []any{""}
	}
	return eachText(oneSequence)(c)
}

func oneSequence(c *jinja.Call, term string, o *options) ([]any, error) {
	o.given = c.Keywords
	pairs, err := sequenceTerm(term)
	if err != nil {
		return nil, err
	}
	if err := o.override(pairs, "start", "end", "count", "stride", "format"); err != nil {
		return nil, phrase.Errorf(phrase.BadSequence, err)
	}
	numbers, err := sequenceRange(o)
	if err := cmp.Or(err, jinja.CheckItems(numbers.Len())); err != nil {
		return nil, err
	}
	format := o.text("format", "%d")
	if strings.Count(format, "%") != 1 {
		return nil, phrase.Errorf(phrase.BadFormat+"; it must have exactly one %%", format)
	}
	results, size := make([]any, numbers.Len()), 0
	for i := 0; i < len(results) && err == nil; i++ {
		var text string
		if text, err = jinja.Percent(format, numbers.Start+i*numbers.Step); err == nil {
			results[i], size = text, size+len(text)
			err = jinja.CheckText(size)
		}
	}
	return results, err
}

// sequenceTerm reads [start-]end[/stride][:format], or else name=value pairs.
func sequenceTerm(term string) (*value.Dict, error) {
	numbers, format, _ := strings.Cut(term, ":")
	if numbers == "" || strings.Contains(numbers, "=") {
		return kv.Parse(term)
	}
	bounds, stride, _ := strings.Cut(numbers, "/")
	start, end, hasStart := strings.Cut(bounds, "-")
	if !hasStart {
		start, end = "", bounds
	}
	pairs := value.DictOf("start", start, "end", end, "stride", stride, "format", format)
	return pairs.Filter(func(_ string, v any) bool { return v != "" }), nil
}

func sequenceRange(o *options) (jinja.Range, error) {
	start, end, stride := o.integer("start", 1), o.integer("end", 0), o.integer("stride", 1)
	switch {
	case o.has("end") && o.has("count"):
		return jinja.Range{}, phrase.Errorf(phrase.TwoEnds)
	case o.has("end"):
	case !o.has("count"):
		return jinja.Range{}, phrase.Errorf(phrase.NeedsEnd)
	default:
		count := o.integer("count", 0)
		if count == 0 {
			return jinja.Range{}, nil
		}
		// Counting downward, this gives two numbers more than count. So does Ansible.
		end = start + count*stride - 1
	}
	switch {
	case stride > 0 && end >= start:
		return jinja.Range{Start: start, Stop: end + 1, Step: stride}, nil
	case stride < 0 && end <= start:
		return jinja.Range{Start: start, Stop: end - 1, Step: stride}, nil
	case stride == 0:
		return jinja.Range{}, nil
	case stride > 0:
		return jinja.Range{}, phrase.Errorf(phrase.CountsDown)
	}
	return jinja.Range{}, phrase.Errorf(phrase.CountsUp)
}
