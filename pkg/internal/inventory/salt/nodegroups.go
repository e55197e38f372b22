package salt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pytext"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

const maxNesting = 100

// membership says for each minion, in order, whether it belongs.
type membership []bool

// targeting evaluates nodegroups over the ids of the rosters.
type targeting struct {
	ids       []string
	compounds *value.Dict
	results   map[string]membership // nil while a nodegroup is being evaluated
}

// nodegroups leaves out, with a warning, each group that a roster alone can't answer.
func (r Reader) nodegroups(c config, minions []Minion) ([]Group, error) {
	compounds, err := c.mapping("nodegroups")
	if err != nil {
		return nil, err
	}
	lists, err := c.mapping("ssh_list_nodegroups")
	if err != nil {
		return nil, err
	}
	ids := each.Map(minions, func(minion Minion) string { return minion.ID })
	t := &targeting{ids: ids, compounds: compounds, results: map[string]membership{}}
	var groups []Group
	for _, name := range compounds.Names() {
		if lists.Has(name) {
			continue // salt-ssh reads the list
		}
		if members, err := t.nodegroup(name); err != nil {
			r.Warn(c["nodegroups"].place, "the nodegroup %s is left out: %v", name, err)
		} else {
			groups = append(groups, t.group(name, members))
		}
	}
	for name, ids := range lists.All() {
		groups = append(groups, t.group(name, t.listed(commaList(ids))))
	}
	return groups, nil
}

func (t *targeting) group(name string, members membership) Group {
	group := Group{Name: name}
	for i, id := range t.ids {
		if members[i] {
			group.IDs = append(group.IDs, id)
		}
	}
	return group
}

func (t *targeting) nodegroup(name string) (membership, error) {
	definition, defined := t.compounds.Get(name)
	switch members, seen := t.results[name]; {
	case !defined:
		return nil, fmt.Errorf("there is no nodegroup %s", name)
	case members != nil:
		return slices.Clone(members), nil
	case seen:
		return nil, fmt.Errorf("%s refers to itself", name)
	}
	t.results[name] = nil
	p := &compound{targeting: t, words: wordsOf(definition)}
	members, err := p.either()
	if err == nil && len(p.words) > 0 {
		err = fmt.Errorf("want and or or before %s", p.words[0])
	}
	t.results[name] = members
	if err != nil {
		delete(t.results, name)
	}
	return slices.Clone(members), err
}

// wordsOf splits a nodegroup. Plain words are one list of ids, or one regular expression.
func wordsOf(definition any) []string {
	words := texts(definition)
	if text, isText := definition.(string); isText {
		words = strings.Fields(text)
	}
	if slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"and", "or", "not", "(", ")"}, word) || strings.Contains(word, "*") || matcherOf(word) != 0
	}) {
		return words
	}
	joined := strings.Join(words, ",")
	if strings.ContainsAny(joined, `()[]{}?\`) {
		return []string{"E@" + joined}
	}
	return []string{"L@" + joined}
}

// matcherOf returns the letter of a word such as L@a,b or G:@key, or 0.
func matcherOf(word string) byte {
	if at := strings.IndexByte(word, '@'); (at == 1 || at == 2 && !pytext.IsWord(rune(word[1]))) && word[0] >= 'A' && word[0] <= 'Z' {
		return word[0]
	}
	return 0
}

// compound parses and evaluates one expression. As in Python, not binds tightest, and or loosest.
type compound struct {
	*targeting
	words []string
	depth int
}

func (p *compound) accept(word string) bool {
	found := len(p.words) > 0 && p.words[0] == word
	if found {
		p.words = p.words[1:]
	}
	return found
}

func (p *compound) either() (membership, error) {
	members, err := p.both()
	for err == nil && p.accept("or") {
		var others membership
		others, err = p.both()
		for i, belongs := range others {
			members[i] = members[i] || belongs
		}
	}
	return members, err
}

func (p *compound) both() (membership, error) {
	members, err := p.operand()
	for err == nil && (p.accept("and") || len(p.words) > 0 && p.words[0] == "not") {
		var others membership
		others, err = p.operand()
		for i, belongs := range others {
			members[i] = members[i] && belongs
		}
	}
	return members, err
}

func (p *compound) operand() (membership, error) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return nil, fmt.Errorf("it nests deeper than the limit of %d", maxNesting)
	case p.accept("not"):
		members, err := p.operand()
		for i := range members {
			members[i] = !members[i]
		}
		return members, err
	case p.accept("("):
		members, err := p.either()
		if err == nil && !p.accept(")") {
			err = errors.New("a ( is never closed")
		}
		return members, err
	case len(p.words) == 0 || p.accept(")") || p.accept("and") || p.accept("or"):
		return nil, errors.New("an operator lacks its operand")
	}
	word := p.words[0]
	p.words = p.words[1:]
	return p.term(word)
}

func (t *targeting) term(word string) (membership, error) {
	_, argument, _ := strings.Cut(word, "@")
	switch matcherOf(word) {
	case 0:
		return t.matching(pyre.Glob(word))
	case 'E':
		return t.matching(pyre.MatcherOf(argument))
	case 'L':
		return t.listed(commaList(argument)), nil
	case 'N':
		return t.nodegroup(argument)
	case 'G', 'P', 'S':
		return nil, fmt.Errorf("%s needs grains, which a roster does not have", word)
	case 'I', 'J':
		return nil, fmt.Errorf("%s needs pillar data, which a roster does not have", word)
	}
	return nil, fmt.Errorf("the matcher of %s is not supported", word)
}

func (t *targeting) matching(matches pyre.Matcher, err error) (membership, error) {
	if err != nil {
		return nil, err
	}
	return each.Try(t.ids, matches)
}

func (t *targeting) listed(ids []string) membership {
	isListed := each.Set(ids)
	return each.Map(t.ids, func(id string) bool { return isListed[id] })
}
