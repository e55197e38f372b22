package scope

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Secrets masks what a scope and its children have drawn from vaults, in values that are to be printed.
//
// A template is secret as a whole if it read any secret. To show what may be shown, the leaves that
// stand in a plain definition are told from the rest. That work is put off until something is masked.
type Secrets struct {
	pending        []secretUse
	vaulted, plain map[string]bool // leaves, as text
	// These find a secret in a message, in a time that does not grow with their number.
	spellings map[string]string // each way to write a vaulted leaf, to that leaf
	lengths   map[byte][]int    // of the spellings that start with a byte, in rising order
}

// secretUse is a definition whose rendering drew on a secret, or the value that such a rendering gave.
type secretUse struct {
	scope              *Scope
	definition, result any
}

// SecretsOf returns the secrets that s shares with its parent and children.
func SecretsOf(s *Scope) *Secrets {
	return s.trace.secrets
}

// SoundsSecret reports whether the name of an argument or variable says that it holds a password or a key.
func SoundsSecret(name string) bool {
	name = strings.ToLower(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' })
	return strings.HasSuffix(name, "private_key") || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"pass", "passwd", "password", "passphrase", "secret", "token"}, word)
	})
}

func (s *Scope) noteSecret(definition, result any) {
	s.trace.usedSecret = true
	s.trace.secrets.pending = append(s.trace.secrets.pending, secretUse{s, definition, result})
}

// MaskLeaves returns v with [Mask] in place of each leaf that came from a vault or was made from one.
func (c *Secrets) MaskLeaves(v any) any {
	c.classify()
	if len(c.vaulted) == 0 {
		return v
	}
	return value.MapLeaves(v, func(leaf any) any {
		if text := value.Str(leaf); leaf != nil && c.vaulted[text] && !c.plain[text] {
			return Mask
		}
		return leaf
	})
}

// MaskMessage returns a message with [Mask] in place of each secret that it quotes.
func (c *Secrets) MaskMessage(message string) string {
	if c == nil || message == "" {
		return message
	}
	c.classify()
	var masked strings.Builder
	for i := 0; i < len(message); {
		if n := c.secretAt(message, i); n > 0 {
			masked.WriteString(Mask)
			i += n
		} else {
			masked.WriteByte(message[i])
			i++
		}
	}
	return masked.String()
}

// MaskError returns err, or if it quotes a secret, an error with the same place and hint that does not.
func (c *Secrets) MaskError(err error) error {
	if err == nil {
		return nil
	}
	hint := c.MaskMessage(diag.Hint(err))
	if hint == diag.Hint(err) && c.MaskMessage(err.Error()) == err.Error() {
		return err
	}
	place, message := diag.Split(err)
	place.File = c.MaskMessage(place.File)
	return diag.WithHint(place.Wrap(errors.New(c.MaskMessage(message))), hint)
}

// Adopt also masks what another scope has drawn from vaults. Nothing may have been masked with other yet.
func (c *Secrets) Adopt(other *Secrets) {
	c.pending = append(c.pending, other.pending...)
}

// secretAt returns the length of the longest secret that starts at i, or 0.
// A short one counts only as a whole word, since any message has its letters.
func (c *Secrets) secretAt(message string, i int) int {
	const short = 3
	for _, n := range slices.Backward(c.lengths[message[i]]) {
		if i+n > len(message) {
			continue
		}
		if leaf, found := c.spellings[message[i:i+n]]; !found || c.plain[leaf] {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(message[:i])
		after, _ := utf8.DecodeRuneInString(message[i+n:])
		if n > short || !isAlphanumeric(before) && !isAlphanumeric(after) {
			return n
		}
	}
	return 0
}

func isAlphanumeric(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

// classify marks the leaves of all pending uses as vaulted or plain.
func (c *Secrets) classify() {
	if len(c.pending) == 0 {
		return
	}
	if c.vaulted == nil {
		c.vaulted, c.plain, c.spellings, c.lengths = map[string]bool{}, map[string]bool{}, map[string]string{}, map[byte][]int{}
	}
	for _, use := range c.pending {
		c.add(use.result, true)
		walk := secretWalk{secrets: c, scope: use.scope, hasLookup: map[string]bool{}}
		walk.definition(use.definition, false)
	}
	c.pending = nil
}

func (c *Secrets) add(v any, vaulted bool) {
	value.AnyLeaf(v, func(leaf any) bool {
		switch text := value.Str(leaf); {
		case !vaulted:
			c.plain[text] = true
		case !c.vaulted[text]:
			c.vaulted[text] = true
			if _, isFlag := leaf.(bool); !isFlag && leaf != nil { // these tell too little to spoil a message for
				c.addSpellings(text)
			}
		}
		return false
	})
}

func (c *Secrets) addSpellings(text string) {
	goQuoted, pythonQuoted := strconv.Quote(text), value.Repr(text)
	for _, spelling := range []string{strings.TrimSpace(text), goQuoted[1 : len(goQuoted)-1], pythonQuoted[1 : len(pythonQuoted)-1]} {
		if spelling == "" {
			continue
		}
		c.spellings[spelling] = text
		if at, known := slices.BinarySearch(c.lengths[spelling[0]], len(spelling)); !known {
			c.lengths[spelling[0]] = slices.Insert(c.lengths[spelling[0]], at, len(spelling))
		}
	}
}

// secretWalk goes through a definition and the variables that its templates name.
type secretWalk struct {
	secrets   *Secrets
	scope     *Scope
	hasLookup map[string]bool // for each variable that has been met
}

var identifier = once.Regexp(`[A-Za-z_]\w*`)

// definition classifies a definition's leaves, and reports whether rendering it may run a lookup.
func (w secretWalk) definition(definition any, vaulted bool) (hasLookup bool) {
	if dict, isDict := definition.(*value.Dict); isDict {
		for name, field := range dict.All() {
			w.secrets.plain[name] = w.secrets.plain[name] || !vaulted // dict2items makes it a leaf
			hasLookup = w.definition(field, vaulted) || hasLookup
		}
		return hasLookup
	}
	if items, isList := value.Items(definition); isList {
		for _, item := range items {
			hasLookup = w.definition(item, vaulted) || hasLookup
		}
		return hasLookup
	}
	if template, isTemplate := definition.(*value.Template); isTemplate {
		for _, name := range identifier().FindAllString(template.Source, -1) {
			hasLookup = w.variable(name) || hasLookup
		}
	}
	if hasLookup { // it must not run a second time
		return true
	}
	if rendered, err := w.scope.vars().Render(definition); err == nil {
		w.secrets.add(rendered.Value, vaulted || rendered.Secret)
	}
	return false
}

func (w secretWalk) variable(name string) (hasLookup bool) {
	if known, met := w.hasLookup[name]; met {
		return known
	}
	// Through hostvars and vars a template can reach any definition.
	if slices.Contains([]string{"lookup", "query", "q", "hostvars", "vars"}, name) {
		return true
	}
	w.hasLookup[name] = false
	variable, found := w.scope.stack.Lookup(name)
	// A registered result is secret as a whole, though most of its fields are harmless.
	_, isDict := variable.Value.(*value.Dict)
	if found && (!variable.Secret || !variable.Data || !isDict) {
		w.hasLookup[name] = w.definition(variable.Value, variable.Secret)
	}
	return w.hasLookup[name]
}
