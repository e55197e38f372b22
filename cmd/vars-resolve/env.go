package main

import (
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// assignments writes each variable as NAME='text', which any POSIX shell reads back unchanged,
// and returns those that a shell cannot hold.
func assignments(values *value.Dict, prefix string) (script []byte, omitted []vars.Unresolved) {
	for name, v := range values.All() {
		text, err := shellText(v)
		if !isShellName(prefix + name) {
			err = errors.New("left out, because a shell variable can't have this name")
		}
		if err != nil {
			omitted = append(omitted, vars.Unresolved{Name: name, Err: err})
			continue
		}
		script = append(script, prefix+name+"='"+strings.ReplaceAll(text, "'", `'\''`)+"'\n"...)
	}
	return script, omitted
}

// shellText returns text as it is, null as nothing, and all else as JSON.
func shellText(v any) (string, error) {
	var text string
	switch v := v.(type) {
	case nil:
	case string:
		text = v
	case value.Unsafe:
		text = string(v)
	case value.Bytes:
		text = string(v)
	case interface{ ISO() string }:
		text = v.ISO()
	default:
		encoded, err := value.AppendJSON(nil, v)
		return string(encoded), err
	}
	if strings.ContainsRune(text, 0) {
		return "", errors.New("left out, because a shell variable can't hold a NUL byte")
	}
	return text, nil
}

func isShellName(name string) bool {
	const letters, digits = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+digits) == ""
}
