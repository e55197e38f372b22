package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// ansibleFlags are the long flags of Ansible's programs. Only they can be shortened, so that a flag of our own never
// makes a prefix ambiguous that works in Ansible. --vars is left out, since --var is a flag of vars-resolve.
const ansibleFlags = `--args --ask-become-pass --ask-pass --ask-vault-pass --ask-vault-password --become --become-method
	--become-pass-file --become-password-file --become-user --check --conn-pass-file --connection --connection-password-file
	--diff --export --extra-vars --flush-cache --force-handlers --forks --graph --help --host --inventory --inventory-file
	--key-file --limit --list --list-hosts --list-tags --list-tasks --module-name --module-path --private-key
	--scp-extra-args --sftp-extra-args --skip-tags --ssh-common-args --ssh-extra-args --start-at-task --step --syntax-check
	--tags --timeout --user --vault-id --vault-pass-file --vault-password-file --verbose --version --yaml`

// completions returns the flags that a word such as --syn or --tag=web is short for. A whole name is short for none.
func completions(word string, named map[string]*kong.Flag) (names []string) {
	prefix, _, _ := strings.Cut(word, "=")
	if len(prefix) <= len("--") || !strings.HasPrefix(prefix, "--") || named[prefix] != nil {
		return nil
	}
	for name := range strings.FieldsSeq(ansibleFlags) {
		isAlias := slices.ContainsFunc(names, func(other string) bool { return named[other] == named[name] })
		if strings.HasPrefix(name, prefix) && named[name] != nil && !isAlias {
			names = append(names, name)
		}
	}
	return names
}

// lengthen gives a shortened flag its whole name, and returns any other word as it is.
func lengthen(word string, named map[string]*kong.Flag) (string, error) {
	prefix, _, _ := strings.Cut(word, "=")
	switch names := completions(word, named); len(names) {
	case 0:
		return word, nil
	case 1:
		return names[0] + word[len(prefix):], nil
	default:
		return "", fmt.Errorf("%s could be any of %s", prefix, strings.Join(names, ", "))
	}
}
