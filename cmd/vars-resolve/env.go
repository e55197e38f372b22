package main

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// script is a file of assignments that a POSIX shell, systemd and Docker Compose read alike.
type script struct {
	text    []byte
	omitted []vars.Unresolved
	// forShells lists the variables that no quoting suits all three for.
	forShells []string
}

// assignments writes the values that a shell can hold. One that was asked for by a path, as app.port, becomes app_port.
func assignments(values *value.Dict, prefix string, isAsked func(name string) bool) (s script) {
	taken := map[string]bool{}
	for name, v := range values.All() {
		spelt := name
		if isAsked(name) && strings.ContainsAny(name, ".[") {
			spelt = strings.Join(regexp.MustCompile(`[\pL\pN_]+`).FindAllString(name, -1), "_")
		}
		text, err := plainText(v)
		switch {
		case !isShellName(prefix+spelt) || spelt != name && (values.Has(spelt) || taken[spelt]):
			err = errors.New("left out, because a shell variable can't have this name")
		case strings.ContainsRune(text, 0):
			err = errors.New("left out, because a shell variable can't hold a NUL byte")
		}
		if err != nil {
			s.omitted = append(s.omitted, vars.Unresolved{Name: name, Err: err})
			continue
		}
		quoted, suitsAll := quote(text)
		if !suitsAll {
			s.forShells = append(s.forShells, name)
		}
		s.text, taken[spelt] = append(s.text, prefix+spelt+"="+quoted+"\n"...), true
	}
	return s
}

// quote prefers single quotes. Only a shell can join those around an apostrophe, and Compose takes a
// backslash before the closing one for an escape. In double quotes, Compose keeps the backslash before a backtick.
func quote(text string) (quoted string, suitsAll bool) {
	if !strings.Contains(text, "'") && !strings.HasSuffix(text, `\`) {
		return "'" + text + "'", utf8.ValidString(text)
	}
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text)
	return `"` + escaped + `"`, utf8.ValidString(text) && !strings.Contains(text, "`")
}

// plainText returns text as it is, null as nothing, and all else as JSON.
func plainText(v any) (string, error) {
	switch v := v.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	case value.Unsafe:
		return string(v), nil
	case value.Bytes:
		return string(v), nil
	case interface{ ISO() string }:
		return v.ISO(), nil
	}
	encoded, err := value.AppendJSON(nil, v)
	return string(encoded), err
}

func isShellName(name string) bool {
	const letters, digits = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+digits) == ""
}
