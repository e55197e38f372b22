package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// spellOut rewrites a command line so that kong reads it as Ansible's argparse would: each flag
// stands alone, with its value as the next word.
func spellOut(args []string, flags []*kong.Flag) ([]string, error) {
	named := byName(flags)
	var words []string
	for len(args) > 0 && args[0] != "--" {
		word, err := lengthen(args[0], named)
		if err != nil {
			return nil, err
		}
		switches, name, text, isAttached := splitWord(word, named)
		words, args = append(words, switches...), args[1:]
		flag := named[name]
		if flag == nil {
			continue
		}
		if !isAttached {
			if len(args) == 0 || isFlag(args[0], named) && !takesFreeText(flag) {
				return nil, fmt.Errorf("%s needs a value", name)
			}
			text, args = args[0], args[1:]
		}
		if flag.Tag.Has(prependsTag) {
			words = append([]string{name, text}, words...)
			continue
		}
		words = append(words, name, text)
		if flag.Name == "arg" && !strings.Contains(text, "=") && len(args) > 0 { // --arg NAME VALUE
			words, args = append(words, args[0]), args[1:]
		}
	}
	return append(words, args...), nil
}

// byName returns flags by each way to type them.
func byName(flags []*kong.Flag) map[string]*kong.Flag {
	named := map[string]*kong.Flag{}
	for _, flag := range flags {
		for _, spelling := range spellings(flag) {
			named[spelling] = flag
		}
		for _, alias := range flag.Aliases {
			named["--"+alias] = flag
		}
	}
	return named
}

// splitWord finds the flag that takes a value in a word such as -bu=bob or --user=bob. The switches
// before it are returned apart, as is a whole word that has no such flag.
func splitWord(word string, named map[string]*kong.Flag) (switches []string, name, text string, isAttached bool) {
	if name, text, isAttached = strings.Cut(word, "="); named[name] != nil && takesValue(named[name]) {
		return nil, name, text, isAttached
	}
	for i := 1; i < len(word) && word[0] == '-'; i++ {
		name, text = "-"+word[i:i+1], word[i+1:]
		if named[name] == nil {
			break
		}
		if takesValue(named[name]) {
			return switches, name, strings.TrimPrefix(text, "="), text != ""
		}
		switches = append(switches, name)
	}
	return []string{word}, "", "", false
}

// isFlag reports whether a word is one of the program's flags. Taking it for a value would turn
// "-e $UNSET --check" into a run that changes hosts.
func isFlag(word string, named map[string]*kong.Flag) bool {
	name, _, _ := strings.Cut(word, "=")
	return named[name] != nil || completions(word, named) != nil || len(word) > 2 && named[word[:2]] != nil && !strings.Contains(word, " ")
}

// takesFreeText reports whether a flag's value may well look like a flag, as in --ssh-extra-args -v.
func takesFreeText(flag *kong.Flag) bool {
	return slices.Contains([]string{"ARGS", "EXPR", "TEXT"}, flag.PlaceHolder)
}
