package filters

import (
	"errors"
	"html"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func htmlFilters() table {
	escape := strict("", asMarkup(func(c *jinja.Call, in any) (any, error) { return c.Escape(in), nil }))
	return table{
		"escape":      escape,
		"e":           escape,
		"forceescape": strict("", asMarkup(onStr(pure(html.EscapeString)))),
		"safe":        lazy("", asMarkup(toString)),
		"striptags":   strict("", onStr(pure(stripTags))),
		"xmlattr":     strict("?autospace", xmlAttributes),
		"urlize":      strict("?trim_url_limit ?nofollow ?target ?rel ?extra_schemes", onStr(urlize)),
	}
}

// asMarkup marks the text that run gives as needing no more escaping.
func asMarkup(run runner) runner {
	return func(c *jinja.Call, in any) (any, error) {
		text, err := run(c, in)
		return c.MarkEscaped(value.Str(text)), err
	}
}

func stripTags(text string) string {
	text = dropBetween(dropBetween(text, "<!--", "-->"), "<", ">")
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, pytext.IsSpace), " "))
}

func dropBetween(text, opener, closer string) string {
	var kept strings.Builder
	for {
		before, _, _ := strings.Cut(text, opener)
		_, rest, closed := strings.Cut(text[len(before):], closer)
		if !closed {
			return kept.String() + text
		}
		kept.WriteString(before)
		text = rest
	}
}

func xmlAttributes(c *jinja.Call, in any) (any, error) {
	dict, ok := in.(*value.Dict)
	if !ok || !dict.HasOnlyTextKeys() {
		return nil, wrongType("a dict with text keys", in)
	}
	var out strings.Builder
	for name, v := range dict.All() {
		if v == nil {
			continue
		}
		if strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			return nil, errors.New("an attribute's name may not hold white space, '/', '>' or '='")
		}
		if out.Len() > 0 || c.Bool(0, true) {
			out.WriteByte(' ')
		}
		out.WriteString(html.EscapeString(name) + `="` + c.Escape(v) + `"`)
	}
	return out.String(), nil
}
