// Package fqcn reads and makes Ansible's fully qualified collection names, such as "community.general.ufw".
package fqcn

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
)

// The two pseudo-collections.
const (
	// Builtin holds ansible-core's own content.
	Builtin = "ansible.builtin"
	// Legacy holds what plugin directories offer, with Builtin behind it. A short name belongs to it.
	Legacy = "ansible.legacy"
)

// Short returns a name without the prefix of a pseudo-collection. Any other name is left as it is.
func Short(name string) string {
	if short, isBuiltin := BuiltinName(name); isBuiltin {
		return short
	}
	return Display(name)
}

// BuiltinName returns "copy" for "ansible.builtin.copy", which no plugin directory can override.
func BuiltinName(name string) (short string, isBuiltin bool) {
	return strings.CutPrefix(name, Builtin+".")
}

// Display leaves out the prefix that short names are given, since users don't write it.
func Display(name string) string {
	return strings.TrimPrefix(name, Legacy+".")
}

// Split parts a full name into its collection and the rest.
func Split(name string) (collection, rest string, ok bool) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 || !isIdentifier(parts[0]) || !isIdentifier(parts[1]) || parts[2] == "" || strings.Contains(name, "/") {
		return "", "", false
	}
	return parts[0] + "." + parts[1], parts[2], true
}

// Candidates returns the full names that a name may stand for, in the order of search.
// Collections is the value of the collections keyword.
func Candidates(name string, collections []string) []string {
	if _, _, full := Split(name); full {
		return []string{name}
	}
	return append(each.Map(collections, func(collection string) string { return collection + "." + name }), Legacy+"."+name)
}

// IsCollection reports whether a name has the form namespace.collection.
func IsCollection(name string) bool {
	namespace, short, _ := strings.Cut(name, ".")
	return isIdentifier(namespace) && isIdentifier(short)
}

func isIdentifier(word string) bool {
	return word != "" && strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
