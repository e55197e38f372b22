package scope

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Since 2.19 the jsonfile cache marks its file names and wraps each host's facts as JSON text.
const (
	cacheSchemaPrefix = "s1_"
	cachePayloadKey   = "__payload__"
)

// savedFacts reads a host's file in a jsonfile fact cache or in the folder of `ansible --tree`.
// It returns nil for a host that has none.
func (w *World) savedFacts(host string) (*value.Dict, error) {
	if w.FactsDir == "" || strings.ContainsRune(host, filepath.Separator) || !filepath.IsLocal(host) {
		return nil, nil
	}
	prefix := w.files.config.String(ansiblecfg.Defaults("fact_caching_prefix", "ANSIBLE_CACHE_PLUGIN_PREFIX", ""))
	for _, name := range []string{prefix + cacheSchemaPrefix + host, prefix + host, host} {
		path := filepath.Join(w.FactsDir, name)
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		saved, err := parseSavedFacts(string(text))
		return saved, diag.WithHint(diag.Place{File: path}.Wrap(err),
			"--facts reads a jsonfile fact cache, or the folder that `ansible -m setup --tree DIR` writes")
	}
	return nil, nil
}

func parseSavedFacts(text string) (*value.Dict, error) {
	parsed, err := value.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	saved, ok := parsed.(*value.Dict)
	switch {
	case !ok:
		return nil, errors.New("want a JSON object of facts")
	case saved.Len() == 1 && saved.Has(cachePayloadKey):
		return parseSavedFacts(value.Field[string](saved, cachePayloadKey))
	case value.Field[bool](saved, "unreachable") || value.Field[bool](saved, "failed"):
		return nil, nil
	case saved.Has("ansible_facts"):
		saved = value.Field[*value.Dict](saved, "ansible_facts")
	}
	untagged, _ := withoutCacheTags(saved).(*value.Dict)
	return untagged, nil
}

// withoutCacheTags unwraps the values that Ansible saved together with their origin.
func withoutCacheTags(v any) any {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = withoutCacheTags(item)
		}
	case *value.Dict:
		if inner, found := v.Get("value"); found && v.Has("__ansible_type") {
			return withoutCacheTags(inner)
		}
		for name, item := range v.All() {
			v.Set(name, withoutCacheTags(item))
		}
	}
	return v
}
