package scope

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Secrets masks what a scope and its children have drawn from vaults, in values that are to be printed.
//
// A template is secret as a whole if it read any secret. To show what may be shown, the leaves that
// stand in a plain definition are told from the rest. That work is put off until something is masked.
type Secrets struct {
	pending []secretUse
	vaulted map[string][]string // each leaf as text, with the ways in which a message may write it
	plain   map[string]bool
}

// secretUse is a definition whose rendering drew on a secret, or the value that such a rendering gave.
type secretUse struct {
	scope              *Scope
	definition, result any
}

// SecretsOf returns the secrets that s shares with its parent and children.
func SecretsOf(s *Scope) *Secrets {
	return &s.trace.secrets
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
	c.sort()
	if len(c.vaulted) == 0 {
		return v
	}
	return value.MapLeaves(v, func(leaf any) any {
		if text := value.Str(leaf); leaf != nil && c.vaulted[text] != nil && !c.plain[text] {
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
	c.sort()
	var quoted []string
	for secret, spellings := range c.vaulted {
		for _, spelling := range spellings {
			if spelling != "" && strings.Contains(message, spelling) && !c.plain[secret] {
				quoted = append(quoted, spelling)
			}
		}
	}
	slices.SortFunc(quoted, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, secret := range slices.Compact(quoted) {
		message = maskIn(message, secret)
	}
	return message
}

// spellings lists the ways in which a message may write a leaf. True, False and None tell too little to hide.
func spellings(leaf any) []string {
	if _, isFlag := leaf.(bool); isFlag || leaf == nil {
		return []string{}
	}
	text := value.Str(leaf)
	goQuoted, pythonQuoted := strconv.Quote(text), value.Repr(text)
	return slices.Compact([]string{strings.TrimSpace(text), goQuoted[1 : len(goQuoted)-1], pythonQuoted[1 : len(pythonQuoted)-1]})
}

// maskIn replaces a secret in a message. A short one counts only as a whole word, since any message has its letters.
func maskIn(message, secret string) string {
	const short = 3
	parts := strings.Split(message, secret)
	masked := []string{parts[0]}
	for i, part := range parts[1:] {
		before, _ := utf8.DecodeLastRuneInString(parts[i])
		after, _ := utf8.DecodeRuneInString(part)
		if len(secret) <= short && (isAlphanumeric(before) || isAlphanumeric(after)) {
			masked = append(masked, secret, part)
		} else {
			masked = append(masked, Mask, part)
		}
	}
	return strings.Join(masked, "")
}

func isAlphanumeric(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

// sort files the leaves of all pending uses as vaulted or plain.
func (c *Secrets) sort() {
	if len(c.pending) == 0 {
		return
	}
	if c.vaulted == nil {
		c.vaulted, c.plain = map[string][]string{}, map[string]bool{}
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
		case c.vaulted[text] == nil:
			c.vaulted[text] = spellings(leaf)
		}
		return false
	})
}

// secretWalk goes through a definition and the variables that its templates name.
type secretWalk struct {
	secrets   *Secrets
	scope     *Scope
	hasLookup map[string]bool // for each variable that has been met
}

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z_]\w*`) })

// definition files a definition's leaves, and reports whether rendering it may run a lookup.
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
