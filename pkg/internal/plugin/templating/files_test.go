package templating

import (
	"slices"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

func TestNamesAreReadOnlyFromAPlainTable(t *testing.T) {
	const start = "class FilterModule(object):\n    def filters(self):\n        "
	for _, c := range []struct {
		source string
		plain  bool
	}{
		{start + `return {"a": f, 'b': self.g}`, true},
		{start + "'''Its filters.'''\n        return {  # all\n 'a': f,\n # 'c': h,\n 'b': g,\n }\r\n\n    def more(self): pass\n", true},
		{start + `return {"a": f, "b": lambda x: x}`, false},
		{start + `return {"a": f, "b": g, **more}`, false},
		{start + `return {"a": f, "b": g} | more`, false},
		{start + "if new:\n            return more\n        return {'a': f, 'b': g}\n", false},
		{start + "return {'a': f, 'b': g}\nFilterModule.filters = other\n", false},
		{start + "return {'a': f, 'b': g}\n    def filters(self):\n        return more\n", false},
		{"class Base:\n    def filters(self):\n        return {'a': f, 'b': g}\nclass FilterModule(Other):\n    pass\n", false},
		{"def a(x): pass\ndef b(x): pass\nfrom elsewhere import *\n", false},
	} {
		names, computed := namesIn(c.source, jinja.FilterPlugin)
		if computed == c.plain || !slices.Equal(names, []string{"a", "b"}) {
			t.Errorf("%s\ngives %q, computed %t", c.source, names, computed)
		}
	}
}
