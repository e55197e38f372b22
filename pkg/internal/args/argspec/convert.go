package argspec

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Convert returns v as the named type, where Ansible would accept it as one.
// The error's text continues a sentence that starts with the option's name.
// It never quotes v, which may be a secret.
func Convert(kind string, v any) (any, error) {
	if kind == "raw" {
		return v, nil
	}
	if convert, known := converters[kind]; known {
		if converted := convert(v); converted != nil {
			return converted, nil
		}
	}
	if kind == "bool" {
		kind += ": " + phrase.NotBool
	}
	return nil, fmt.Errorf("is of type %s and we were unable to convert to %s", value.TypeName(v), kind)
}

// converters each return nil for a value that is not of their type.
var converters = map[string]func(v any) any{
	"str": toText, "path": toText, "bool": toBool, "int": toInt, "float": toFloat, "list": toList, "dict": toDict,
	"json": toJSON, "jsonarg": toJSON, "bytes": toSize, "bits": toSize,
}

func toText(v any) any {
	if v == nil {
		return ""
	}
	return value.Str(v)
}

func toBool(v any) any {
	if truth, ok := boolean.Parse(v); ok {
		return truth
	}
	return nil
}

func toInt(v any) any {
	switch v := v.(type) {
	case int, *big.Int:
		return v
	case string:
		if n, isWhole := new(big.Int).SetString(strings.TrimSpace(v), 10); isWhole {
			return value.Int(n)
		}
	}
	if f, isNumber := toFloat(v).(float64); isNumber && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int(f)
	}
	return nil
}

func toFloat(v any) any {
	switch v := v.(type) {
	case bool:
		if v {
			return 1.0
		}
		return 0.0
	case float64, int, *big.Int, string:
		if f, err := strconv.ParseFloat(strings.TrimSpace(value.Str(v)), 64); err == nil {
			return f
		}
	}
	return nil
}

func toList(v any) any {
	if items, isList := value.Items(v); isList {
		return value.ListOf(items)
	}
	switch v.(type) {
	case string, bool, int, *big.Int, float64:
		return value.ListOf(strings.Split(value.Str(v), ","))
	}
	return nil
}

func toDict(v any) any {
	text, isText := v.(string)
	switch {
	case !isText:
	case strings.HasPrefix(text, "{"):
		v, _ = yaml11.Parse([]byte(text), "", yaml11.Options{Data: true})
	case strings.Contains(text, "="):
		if pairs, err := kv.Parse(strings.ReplaceAll(text, ",", " ")); err == nil && !pairs.Has(kv.RawParams) {
			v = pairs
		}
	}
	if dict, isDict := v.(*value.Dict); isDict {
		return dict
	}
	return nil
}

func toJSON(v any) any {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v)
	case *value.List, value.Tuple, *value.Dict:
		if text, err := value.AppendJSON(nil, v); err == nil {
			return string(text)
		}
	}
	return nil
}

// toSize leaves a size such as 10M as it is: nothing here needs its number.
func toSize(v any) any {
	if isSize, _ := regexp.MatchString(`(?i)^\d*\.?\d+\s*([kmgtpezy][a-z]*|b|bytes?|bits?)?\s*$`, value.Str(v)); isSize {
		return v
	}
	return nil
}
