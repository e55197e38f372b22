package filters

import (
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yamlout"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func yamlFilters() table {
	return table{
		"to_yaml":       writesAnchors(strict("* **", toYAML)),
		"to_nice_yaml":  writesAnchors(strict("?indent * **", toNiceYAML)),
		"from_yaml":     lazy("", fromYAML),
		"from_yaml_all": lazy("", fromYAMLAll),
	}
}

func writesAnchors(f *jinja.Function) *jinja.Function {
	f.SeesIdentity = true
	return keepingSeals(f)
}

func toYAML(c *jinja.Call, in any) (any, error) {
	return dumpYAML(c, in, yamlout.Options{Flow: yamlout.FlowLeaves})
}

func toNiceYAML(c *jinja.Call, in any) (any, error) {
	indent, err := optionalInt(c, 0, 0)
	if !c.Has(0) {
		indent = 4
	}
	if err != nil {
		return nil, err
	}
	return dumpYAML(c, in, yamlout.Options{Indent: indent})
}

func dumpYAML(c *jinja.Call, in any, options yamlout.Options) (any, error) {
	options.SortKeys, options.MaxSize, options.Replace = true, jinja.MaxText, keepEncrypted
	for name, setting := range c.Keywords.All() {
		var err error
		if name == "vault_behavior" {
			options.Replace, err = vaultBehavior(jinja.Plain(setting), in)
		} else {
			err = setYAMLOption(&options, name, jinja.Plain(setting))
		}
		if err != nil {
			return nil, err
		}
	}
	text, err := options.Dump(in)
	return string(text), err
}

func keepEncrypted(v any) any {
	if envelope, ok := jinja.Envelope(v); ok {
		return envelope
	}
	return v
}

// vaultBehavior returns how to write the vault values of data. One that could not be opened stays encrypted.
func vaultBehavior(name, data any) (func(any) any, error) {
	switch name {
	case nil, "keep_encrypted":
		return keepEncrypted, nil
	case "decrypt", "redact":
		return func(v any) any {
			opened, isOpened := v.(jinja.Unsealed)
			switch {
			case !isOpened:
				return keepEncrypted(v)
			case name == "redact":
				return "<redacted>"
			}
			return opened.Text
		}, nil
	case "fail":
		if value.AnyLeaf(data, func(leaf any) bool { return is[value.Sealed](keepEncrypted(leaf)) }) {
			return nil, errors.New("vault_behavior forbids it to dump a vaulted value")
		}
		return keepEncrypted, nil
	}
	return nil, errors.New("vault_behavior must be one of decrypt, keep_encrypted, redact, fail")
}

func setYAMLOption(o *yamlout.Options, name string, v any) (err error) {
	switch name {
	case "indent":
		o.Indent, err = yamlNumber(v)
	case "width":
		o.Width, err = yamlNumber(v)
	case "sort_keys":
		o.SortKeys = value.Truthy(v)
	case "explicit_start":
		o.ExplicitStart = value.Truthy(v)
	case "explicit_end":
		o.ExplicitEnd = value.Truthy(v)
	case "canonical":
		o.Canonical = value.Truthy(v)
	case "default_flow_style":
		o.Flow = yamlFlow(v)
	case "default_style":
		if text := value.Str(v); slices.Contains([]string{"'", `"`, "|", ">"}, text) {
			o.Style = yamlout.Style(text[0])
		}
	case "line_break":
		if v == "\r" || v == "\r\n" {
			o.LineBreak = value.Str(v)
		}
	case "version":
		if pair, _ := value.Items(v); len(pair) == 2 && pair[0] == 1 && (pair[1] == 1 || pair[1] == 2) {
			o.Version = "1." + value.Str(pair[1])
		} else if v != nil {
			err = errors.New("the version must be (1, 1) or (1, 2)")
		}
	case "encoding":
		if v != nil && pytext.CanonicalName(value.Str(v)) != "utf8" {
			err = errors.New("the only encoding that is supported is utf-8")
		}
	default:
		err = jinja.TypeErrorf("there is no parameter %q", name)
	}
	return err
}

func yamlNumber(v any) (int, error) {
	if n, ok := jinja.AsInt(v); ok || v == nil {
		return n, nil
	}
	return 0, wrongType("a whole number for indent and width", v)
}

func yamlFlow(v any) yamlout.FlowStyle {
	switch {
	case v == nil:
		return yamlout.FlowLeaves
	case value.Truthy(v):
		return yamlout.FlowAlways
	}
	return yamlout.FlowNever
}

func fromYAML(_ *jinja.Call, in any) (any, error) {
	text, ok := in.(string)
	if !ok {
		return in, nil
	}
	v, err := yaml11.Parse([]byte(text), "", yaml11.Options{Data: true, NoJSON: true})
	return fromText(v, err)
}

func fromYAMLAll(_ *jinja.Call, in any) (any, error) {
	switch in := in.(type) {
	case nil:
		return value.NewList(), nil
	case string:
		documents, err := yaml11.ParseAll([]byte(in), "", yaml11.Options{Data: true, NoJSON: true})
		return fromText(value.NewList(documents...), err)
	}
	return in, nil
}

// fromText finishes what was read from text, which may come from a host and so may open no vault.
// Each use of an anchor gets its own copy, as in Ansible.
func fromText(v any, err error) (any, error) {
	if value.AnyLeaf(v, is[value.Sealed]) {
		return nil, errors.New("the tag !vault is not allowed here")
	}
	return value.MapLeaves(v, func(leaf any) any { return leaf }), err
}
