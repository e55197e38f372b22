package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
)

// Beside kong's own struct tags, a flag may have these.
const (
	actionTag   = "action"   // it does something at once, so it can only be typed
	secretTag   = "secret"   // --show-config masks it
	ansibleTag  = "ansible"  // the name of Ansible's setting for it, in package setting
	addsTag     = "adds"     // its values are added to those of Ansible's setting
	prependsTag = "prepends" // when it is typed again, the new values come first
	foreignTag  = "foreign"  // values that only other programs' flags of its name take
)

// layer is the kind of place that gave a flag its value.
type layer int

const (
	defaultLayer layer = iota
	ansibleLayer       // ANSIBLE_*, ansible.cfg
	ownLayer           // the command line, FLEETPIPE_*, fleetpipe.yml, the config directory
)

type origin struct {
	layer layer
	where string
	typed bool
}

// flagValue is a flag's value from somewhere other than the command line.
type flagValue struct {
	words    []string
	isList   bool
	where    string
	isShared bool // it is for every program, rather than in one's section
}

// settings fills in the flags that were not typed, and remembers where each value came from.
type settings struct {
	parsed   *kong.Context
	files    []*settingsFile // lowest first
	origins  map[string]origin
	warnings []string // held back until the log level is known
	dir      string   // the config directory
}

func loadSettings(parsed *kong.Context) (*settings, error) {
	s := &settings{parsed: parsed, origins: map[string]origin{}}
	for _, step := range parsed.Path {
		if step.Flag != nil {
			s.origins[step.Flag.Name] = origin{ownLayer, "flag --" + step.Flag.Name, true}
		}
	}
	if dir := s.earlyFlag("project-dir"); dir != "" {
		if err := enter(dir); err != nil {
			return nil, fmt.Errorf("--project-dir: %w", err)
		}
	}
	// The project's file is read first, since it may name the config directory, but it ranks higher.
	if err := s.readProjectFile(); err != nil {
		return nil, err
	}
	named, project := s.earlyFlag("config-dir"), s.files
	s.files = nil
	err := s.readConfigDir(named)
	s.files = append(s.files, project...)
	return s, err
}

func enter(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.Chdir(dir), os.Setenv("PWD", dir))
}

// earlyFlag returns a text flag that is needed before all the settings are read.
func (s *settings) earlyFlag(name string) string {
	flag, _ := each.First(s.parsed.Flags(), func(flag *kong.Flag) bool { return flag.Name == name })
	if s.isSet(flag) {
		return fmt.Sprint(s.parsed.FlagValue(flag))
	}
	if found, ok := s.own(flag); ok && len(found.words) == 1 {
		return expandHome(flag, found.words[0])
	}
	return ""
}

func (s *settings) isSet(flag *kong.Flag) bool {
	return s.origins[flag.Name].layer != defaultLayer
}

// canSet reports whether a lower layer may set flag: a typed --template also rules out a
// template-file from the settings.
func (s *settings) canSet(flag *kong.Flag) bool {
	return !flag.Tag.Has(actionTag) && !slices.ContainsFunc(s.parsed.Flags(), func(other *kong.Flag) bool {
		excludes := slices.ContainsFunc(other.Xor, func(group string) bool { return slices.Contains(flag.Xor, group) })
		return s.isSet(other) && (other == flag || excludes) || s.origins[other.Name].typed && s.displaces(other, flag)
	})
}

// displaces reports whether a typed flag rules out the setting of another: a filter needs JSON, so of --jq and
// "output: text" the one that was typed wins.
func (s *settings) displaces(typed, other *kong.Flag) bool {
	isFilter := func(flag *kong.Flag) bool {
		return slices.Contains([]string{"jq", "slurp", "template", "template-file"}, flag.Name)
	}
	return isFilter(typed) && other.Name == "output" || isFilter(other) && typed.Name == "output" && s.parsed.FlagValue(typed) != "json"
}

// own looks in FLEETPIPE_*, then in the files.
func (s *settings) own(flag *kong.Flag) (flagValue, bool) {
	variable := environmentName(flag)
	// An empty variable counts as unset, except where empty means something: --limit "" is no host.
	if text, ok := os.LookupEnv(variable); text != "" || ok && flag.Target.Type() == reflect.TypeFor[*string]() {
		found := flagValue{words: []string{text}, where: variable, isShared: true}
		if !found.isForOthers(flag) {
			return found, true
		}
	}
	for _, file := range slices.Backward(s.files) {
		if found, ok := file.values[flag.Name]; ok && !found.isForOthers(flag) {
			return found, true
		}
	}
	return flagValue{}, false
}

// isForOthers reports whether a value for every program, such as "output: text", is meant for those that can take it.
func (s flagValue) isForOthers(flag *kong.Flag) bool {
	return s.isShared && len(s.words) == 1 && slices.Contains(strings.Split(flag.Tag.Get(foreignTag), ","), s.words[0]) && s.words[0] != ""
}

func environmentName(flag *kong.Flag) string {
	return "FLEETPIPE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// applyOwn fills in the command from the command line and fleetpipe's own settings.
func (s *settings) applyOwn() error {
	if _, err := s.parsed.Apply(); err != nil {
		return err
	}
	return s.apply(ownLayer, s.own)
}

// applyAnsible fills in what is still unset from ANSIBLE_* and ansible.cfg.
func (s *settings) applyAnsible(config *ansiblecfg.Config) error {
	return s.apply(ansibleLayer, func(flag *kong.Flag) (flagValue, bool) {
		if !flag.Tag.Has(ansibleTag) {
			return flagValue{}, false
		}
		named := setting.Of(flag.Tag.Get(ansibleTag))
		text, from, ok := config.Lookup(named)
		found := flagValue{words: []string{text}, where: from.String()}
		switch {
		case !ok || text == "":
			return found, false
		case flag.IsBool():
			if truth, err := config.Bool(named); err == nil { // otherwise decode says what is wrong
				found.words = []string{strconv.FormatBool(truth)}
			}
		case takesPath(flag) && flag.IsSlice():
			found.words = config.Paths(named, ",")
		case takesPath(flag):
			found.words = []string{config.Path(named)}
		case flag.IsSlice():
			found.words = config.List(named)
		}
		return found, true
	})
}

func (s *settings) apply(from layer, find func(*kong.Flag) (flagValue, bool)) error {
	for _, flag := range s.parsed.Flags() {
		found, ok := find(flag)
		adds := from == ansibleLayer && flag.Tag.Has(addsTag) && s.isSet(flag)
		if !ok || !adds && !s.canSet(flag) {
			continue
		}
		decoded, err := found.decode(flag)
		if err != nil {
			return err
		}
		source := origin{layer: from, where: found.where}
		if adds {
			decoded, source = reflect.AppendSlice(decoded, flag.Target), s.origins[flag.Name]
			source.where += ", added to " + found.where
		}
		flag.Apply(decoded)
		s.origins[flag.Name] = source
	}
	return nil
}

// decode reads the setting as kong would read the flag, typed once for each word.
func (s flagValue) decode(flag *kong.Flag) (reflect.Value, error) {
	target := reflect.New(flag.Target.Type()).Elem()
	if s.isList && !flag.IsCumulative() {
		return target, fmt.Errorf("%s: %s takes one value, not a list", s.where, flag.Name)
	}
	for _, word := range s.words {
		if flag.IsBool() {
			word = spellBoolean(word)
		}
		if flag.Enum != "" && !flag.EnumMap()[word] {
			return target, fmt.Errorf("%s: %s must be one of %s", s.where, flag.Name, strings.Join(choices(flag), ", "))
		}
		scan := kong.Scan().PushTyped(expandHome(flag, word), kong.FlagValueToken)
		if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scan}, allocated(target)); err != nil {
			return target, fmt.Errorf("%s: %s: %w", s.where, flag.Name, err)
		}
	}
	return target, nil
}

func allocated(target reflect.Value) reflect.Value {
	if target.Kind() == reflect.Pointer && target.IsNil() {
		target.Set(reflect.New(target.Type().Elem()))
	}
	return target
}

// spellBoolean turns the spellings of YAML that kong lacks into its own.
func spellBoolean(word string) string {
	switch strings.ToLower(word) {
	case "on", "y", "t":
		return "true"
	case "off", "n", "f":
		return "false"
	}
	return word
}

func choices(flag *kong.Flag) []string {
	return slices.DeleteFunc(flag.EnumSlice(), func(choice string) bool { return choice == "" })
}

func takesPath(flag *kong.Flag) bool {
	return slices.Contains([]string{"FILE", "DIR", "SOURCE"}, flag.PlaceHolder)
}

// expandHome does for a path in the settings what the shell does for a typed one.
func expandHome(flag *kong.Flag, word string) string {
	if takesPath(flag) && strings.HasPrefix(word, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return home + word[1:]
		}
	}
	return word
}
