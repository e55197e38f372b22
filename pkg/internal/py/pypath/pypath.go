// Package pypath expands and globs paths as Python does, which is not quite as a shell or Go does.
package pypath

import (
	"os"
	"os/user"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
)

// Expand is [ExpandVars] and then [ExpandUser], as Ansible treats a path, in a given environment.
func Expand(path string, lookupEnv func(name string) (string, bool)) string {
	return expandUser(expandVars(path, lookupEnv), lookupEnv)
}

// ExpandUser replaces an opening ~ or ~name with a home directory, if that is known.
func ExpandUser(path string) string { return expandUser(path, os.LookupEnv) }

func expandUser(path string, lookupEnv func(string) (string, bool)) string {
	first, _, _ := strings.Cut(path, "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return path
	}
	home, ok := homeOf(name, lookupEnv)
	if !ok {
		return path
	}
	if expanded := strings.TrimRight(home, "/") + path[len(first):]; expanded != "" {
		return expanded
	}
	return "/"
}

func homeOf(name string, lookupEnv func(string) (string, bool)) (string, bool) {
	find := func() (*user.User, error) { return user.Lookup(name) }
	if name == "" {
		if home, ok := lookupEnv("HOME"); ok {
			return home, true
		}
		find = user.Current
	}
	account, err := find()
	if err != nil {
		return "", false
	}
	return account.HomeDir, true
}

// ExpandVars replaces $NAME and ${NAME} from the environment, and leaves those that are not set.
func ExpandVars(path string) string { return expandVars(path, os.LookupEnv) }

var variable = once.Regexp(`\$(?:\w+|\{[^}]*\})`)

func expandVars(path string, lookupEnv func(string) (string, bool)) string {
	return variable().ReplaceAllStringFunc(path, func(written string) string {
		if text, set := lookupEnv(strings.TrimSuffix(strings.TrimPrefix(written[1:], "{"), "}")); set {
			return text
		}
		return written
	})
}

// Glob is glob.glob: wildcards skip hidden names, and matches come in the file system's own order.
func Glob(pattern string) []string {
	paths := []string{""}
	for step := range strings.SplitAfterSeq(pattern, "/") {
		paths = each.Concat(paths, func(dir string) []string { return matchesIn(dir, step) })
	}
	return paths
}

// GlobFiles is [Glob] for regular files alone.
func GlobFiles(pattern string) []string { return each.Where(Glob(pattern), system.IsFile) }

// matchesIn extends dir, which is empty or ends in a slash, by one step of a pattern.
func matchesIn(dir, step string) (paths []string) {
	pattern := strings.TrimSuffix(step, "/")
	if !strings.ContainsAny(pattern, "*?[") {
		if _, err := os.Lstat(dir + step); err != nil {
			return nil
		}
		return []string{dir + step}
	}
	matches, err := pyre.Glob(pattern)
	if err != nil {
		return nil
	}
	for _, name := range namesIn(dir + ".") {
		if ok, _ := matches(name); ok && (name[0] != '.' || pattern[0] == '.') {
			paths = append(paths, dir+name+step[len(pattern):])
		}
	}
	return paths
}

// namesIn takes a directory that cannot be read as empty.
func namesIn(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	return names
}
