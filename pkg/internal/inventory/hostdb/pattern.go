package hostdb

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostname"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
)

// Match returns the hosts that patterns select, and the names in them that match nothing.
// Unions apply first, then & and then !, whatever their order. With no union, the start is all.
func (inv *Inventory) Match(patterns ...string) (hosts []*Host, unknown []string, err error) {
	terms := each.Concat(patterns, splitPattern)
	return inv.evaluate(terms, len(terms) == 0)
}

// Limit is Match for --limit, where @FILE stands for the lines of a file.
// Unlike in Ansible, an empty limit or file selects nothing.
func (inv *Inventory) Limit(limit string) (hosts []*Host, unknown []string, err error) {
	var terms []string
	hasEmptyFile := false
	for _, term := range splitPattern(limit) {
		lines := []string{term}
		if path, isFile := strings.CutPrefix(term, "@"); isFile {
			if lines, err = readLimitFile(path); err != nil {
				return nil, nil, fmt.Errorf("limit file %w", err)
			}
			hasEmptyFile = hasEmptyFile || len(lines) == 0
		}
		terms = append(terms, lines...)
	}
	return inv.evaluate(terms, hasEmptyFile || len(terms) == 0)
}

func readLimitFile(path string) ([]string, error) {
	text, err := textfile.ReadText(path)
	return trimmed(strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })), err
}

// splitPattern splits on commas if there is one, and else on colons and spaces outside brackets.
func splitPattern(pattern string) []string {
	if _, _, isAddress := hostname.Split(pattern); isAddress || strings.Contains(pattern, ",") {
		return trimmed(strings.Split(pattern, ","))
	}
	var terms []string
	start, closing := 0, -1
	lastClosing := strings.LastIndexByte(pattern, ']')
	for i, r := range pattern {
		switch {
		case i <= closing:
		case r == '[' && i < lastClosing:
			closing = i + strings.IndexByte(pattern[i:], ']')
		case r == ':' || r == '[' || r == ']' || unicode.IsSpace(r):
			terms = append(terms, pattern[start:i])
			start = i + len(string(r))
		}
	}
	return trimmed(append(terms, pattern[start:]))
}

func trimmed(terms []string) []string {
	return slices.DeleteFunc(each.Map(terms, strings.TrimSpace), func(term string) bool { return term == "" })
}

// selection is one evaluation of a pattern.
type selection struct {
	inv     *Inventory
	unknown []string
}

func (inv *Inventory) evaluate(terms []string, startEmpty bool) (hosts []*Host, unknown []string, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.pruneUngrouped()
	isFilter := func(term string) bool { return term[0] == '&' || term[0] == '!' }
	unions := slices.DeleteFunc(slices.Clone(terms), isFilter)
	if len(unions) == 0 && !startEmpty {
		unions = []string{All}
	}
	s := selection{inv: inv}
	for _, term := range unions {
		matched := []*Host{inv.hostsByName[term]} // a host's exact name beats a group's
		if matched[0] == nil {
			if matched, err = s.term(term); err != nil {
				return nil, nil, err
			}
		}
		hosts = append(hosts, matched...)
	}
	hosts = each.Distinct(hosts)
	excluded := map[*Host]bool{}
	for _, term := range each.Where(terms, isFilter) {
		matched, err := s.term(term[1:])
		if err != nil {
			return nil, nil, err
		}
		if term[0] == '&' {
			required := each.Set(matched)
			hosts = slices.DeleteFunc(hosts, func(host *Host) bool { return !required[host] })
			continue
		}
		for _, host := range matched {
			excluded[host] = true
		}
	}
	return slices.DeleteFunc(hosts, func(host *Host) bool { return excluded[host] }), s.unknown, nil
}

// term returns the hosts of one name, glob or ~regex, and applies its subscript.
func (s *selection) term(term string) ([]*Host, error) {
	if term == "" {
		return nil, errors.New("a host pattern has & or ! with no name after it")
	}
	expression, pick := cutSubscript(term)
	groups, hosts, err := s.inv.named(expression)
	if err != nil {
		return nil, fmt.Errorf("host pattern %q: %w", term, err)
	}
	matched := append(each.Concat(groups, (*Group).members), hosts...)
	if len(matched) == 0 && hostname.IsLocal(expression) {
		matched = append(matched, s.inv.host(expression))
	}
	if len(matched) == 0 && len(groups) == 0 {
		s.unknown = append(s.unknown, expression)
	}
	return pick(matched), nil
}

// named returns the groups and hosts whose names match. A group hides a host of its own name
// unless that has a dot.
func (inv *Inventory) named(expression string) (groups []*Group, hosts []*Host, err error) {
	if expression[0] != '~' && !strings.ContainsAny(expression, "*?[") {
		if group := inv.groupsByName[expression]; group != nil {
			groups = []*Group{group}
		}
		if host := inv.hostsByName[expression]; host != nil && (groups == nil || strings.Contains(expression, ".")) {
			hosts = []*Host{host}
		}
		return groups, hosts, nil
	}
	matches, err := compileName(expression)
	if err != nil {
		return nil, nil, err
	}
	if groups, err = matching(inv.groups, matches); err != nil {
		return nil, nil, err
	}
	hosts, err = matching(inv.hosts, matches)
	return groups, hosts, err
}

func compileName(expression string) (pyre.Matcher, error) {
	if regex, isRegex := strings.CutPrefix(expression, "~"); isRegex {
		return pyre.MatcherOf(regex)
	}
	return pyre.Glob(expression)
}

func matching[T fmt.Stringer](items []T, matches pyre.Matcher) ([]T, error) {
	var kept []T
	for _, item := range items {
		if ok, err := matches(item.String()); err != nil {
			return nil, err
		} else if ok {
			kept = append(kept, item)
		}
	}
	return kept, nil
}

// cutSubscript takes [I], [-I], [I:J] or [I:] off a term. A slice includes both of its ends.
func cutSubscript(term string) (expression string, pick func([]*Host) []*Host) {
	whole := func(hosts []*Host) []*Host { return hosts }
	open := strings.LastIndexByte(term, '[')
	if open < 1 || term[0] == '~' || !strings.HasSuffix(term, "]") {
		return term, whole
	}
	inside := term[open+1 : len(term)-1]
	if hostname.IsDigits(strings.TrimPrefix(inside, "-")) {
		index, _ := strconv.Atoi(inside) // on overflow it is out of range, as it should be
		return term[:open], func(hosts []*Host) []*Host {
			if index < 0 {
				index += len(hosts)
			}
			return between(hosts, index, index)
		}
	}
	from, to, _ := strings.Cut(strings.Replace(inside, "-", ":", 1), ":")
	if !hostname.IsDigits(from) || to != "" && !hostname.IsDigits(to) {
		return term, whole
	}
	return term[:open], func(hosts []*Host) []*Host {
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		if to == "" {
			last = len(hosts)
		}
		return between(hosts, first, last)
	}
}

func between(hosts []*Host, first, last int) []*Host {
	if last = min(last, len(hosts)-1); first < 0 || first > last {
		return nil
	}
	return hosts[first : last+1]
}

// Names returns the name of every group and host, for a suggestion.
func (inv *Inventory) Names() []string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return append(names(inv.groups), names(inv.hosts)...)
}
