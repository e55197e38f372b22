package sshconfig

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // ssh defines the %C token by it; it guards nothing
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// settings gathers the options that apply to one host. Its getters keep the first bad value in err.
type settings struct {
	local   *Local
	alias   string
	byKey   map[string][]*directive
	inOrder []*directive // the first of each key

	wantsFinalPass bool
	finalName      string // set during the final pass
	err            error
}

func (s *settings) add(d *directive) {
	if d.key == "proxyjump" && s.first("proxycommand") != nil || d.key == "proxycommand" && s.jump() != nil {
		return // the first of the two wins
	}
	if s.first(d.key) == nil {
		s.inOrder = append(s.inOrder, d)
	}
	s.byKey[d.key] = append(s.byKey[d.key], d)
}

func (s *settings) fail(d *directive, format string, args ...any) {
	if s.err == nil {
		s.err = d.errorf(format, args...)
	}
}

func (s *settings) first(key string) *directive {
	if all := s.byKey[key]; len(all) > 0 {
		return all[0]
	}
	return nil
}

// jump returns the ProxyJump that is in force, or nil.
func (s *settings) jump() *directive {
	if d := s.first("proxyjump"); d != nil && !strings.EqualFold(d.words[0], "none") {
		return d
	}
	return nil
}

// unlessNone is first for an option that the word none turns off.
func (s *settings) unlessNone(key string) *directive {
	if d := s.first(key); d != nil && !strings.EqualFold(d.text, "none") {
		return d
	}
	return nil
}

func (s *settings) word(key, fallback string) string {
	d := s.first(key)
	if d == nil {
		return fallback
	}
	if len(d.words) > 1 {
		s.fail(d, "it takes one value")
	}
	return d.words[0]
}

// list returns a value that is separated by commas, in lower case.
func (s *settings) list(key string) []string {
	if s.first(key) == nil {
		return nil
	}
	return strings.Split(strings.ToLower(s.word(key, "")), ",")
}

// choice returns one of the allowed words; the first is the default.
func (s *settings) choice(key string, allowed ...string) string {
	word := strings.ToLower(s.word(key, allowed[0]))
	word = cmp.Or(map[string]string{"true": "yes", "false": "no", "off": "no"}[word], word)
	if !slices.Contains(allowed, word) {
		s.fail(s.first(key), "%q is not one of %s", word, strings.Join(allowed, ", "))
	}
	return word
}

func (s *settings) flag(key string, fallback bool) bool {
	if s.first(key) == nil {
		return fallback
	}
	return s.choice(key, "yes", "no") == "yes"
}

func (s *settings) number(key string, fallback, least, most int) int {
	word := s.word(key, strconv.Itoa(fallback))
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		s.fail(s.first(key), "%q is not a number from %d to %d", word, least, most)
	}
	return n
}

// duration reads a time such as 90, 1m30 or 2w.
func (s *settings) duration(key string, fallback time.Duration) time.Duration {
	word := strings.ToLower(s.word(key, ""))
	if word == "" || word == "none" {
		return fallback
	}
	const day = 24 * 3600
	units := map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": day, "w": 7 * day}
	var seconds float64
	for _, part := range timePart.FindAllStringSubmatch(word, -1) {
		number, _ := strconv.ParseFloat(part[1], 64) // the pattern has seen to it
		seconds += number * units[part[2]]
	}
	if timePart.ReplaceAllString(word, "") != "" || seconds > math.MaxInt32 {
		s.fail(s.first(key), "it is not a time such as 90, 1m30s or 2d")
	}
	return time.Duration(seconds * float64(time.Second))
}

var timePart = regexp.MustCompile(`(\d+(?:\.\d+)?)([smhdw]?)`)

func (s *settings) hostName() string {
	if s.finalName != "" {
		return s.finalName
	}
	name := s.alias
	if d := s.first("hostname"); d != nil {
		name = s.expand(d, s.word("hostname", ""), tokens{'h': s.alias}, false)
	}
	if strings.Contains(name, "%") {
		return name // the zone of an IPv6 address keeps its case
	}
	return strings.ToLower(name)
}

func (s *settings) port() int { return s.number("port", 22, 1, 65535) }

func (s *settings) user() string {
	name := s.word("user", s.local.User)
	if d := s.first("user"); d == nil || d.isLiteral {
		return name
	}
	return s.expandIfValid(name, s.hostTokens)
}

// expand is [Local.expand] for a text of d, which gets the blame for an error.
func (s *settings) expand(d *directive, text string, known tokens, variables bool) string {
	expanded, err := s.local.expand(text, known, variables)
	if err != nil {
		s.fail(d, "%w", err)
	}
	return expanded
}

// expandIfValid is for the options that take tokens only since OpenSSH 10. Text that it would refuse means what it
// meant before.
func (s *settings) expandIfValid(text string, known func() tokens) string {
	if !strings.ContainsAny(text, "%$") {
		return text
	}
	if expanded, err := s.local.expand(text, known(), true); err == nil {
		return expanded
	}
	return text
}

// hostTokens are those that do not depend on the user's name.
func (s *settings) hostTokens() tokens {
	t := s.local.tokens()
	t['h'], t['n'], t['p'] = s.hostName(), s.alias, strconv.Itoa(s.port())
	t['k'], t['j'] = s.word("hostkeyalias", s.alias), s.word("proxyjump", "")
	return t
}

func (s *settings) tokens() tokens {
	t := s.hostTokens()
	t['r'] = s.user()
	t['C'] = fmt.Sprintf("%x", sha1.Sum([]byte(t['l']+t['h']+t['p']+t['r']+t['j']))) //nolint:gosec // as above
	return t
}

// shellLine fills in the tokens of a command. Names come from inventories, which may be
// generated, so one that a shell would act on is refused.
func (s *settings) shellLine(command string) (string, error) {
	known := s.tokens()
	for _, token := range []byte("hnrk") {
		text := known[token]
		risky := strings.HasPrefix(text, "-") || strings.ContainsFunc(text, func(c rune) bool {
			return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-:@%+=/", c)
		})
		if risky && strings.Contains(command, "%"+string(token)) {
			return "", fmt.Errorf("%q cannot stand for %%%c in a shell command", text, token)
		}
	}
	return s.local.expand(command, known, false)
}

// path makes a file name of an option absolute.
func (s *settings) path(d *directive, name string) string {
	if strings.ContainsAny(name, "%$") {
		name = s.expand(d, name, s.tokens(), true)
	}
	return s.local.path(name)
}

// paths returns the files that the directives name, without repeats.
func (s *settings) paths(directives ...*directive) []string {
	var paths []string
	for _, d := range directives {
		for _, word := range d.words {
			if path := s.path(d, word); !strings.EqualFold(word, "none") && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// pathsOr returns the files of an option that is given once, or the defaults.
func (s *settings) pathsOr(key string, defaults ...string) []string {
	return s.paths(cmp.Or(s.first(key), &directive{words: defaults}))
}
