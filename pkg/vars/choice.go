package vars

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyre"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// namedPlay is a play that hosts may get their variables from.
type namedPlay struct {
	*playbook.Play
	title  string
	number int // its position in the playbook, from 1
}

// loadPlays returns the playbook's plays, or those that Options.Plays names.
func (o *origin) loadPlays() ([]*namedPlay, error) {
	if o.options.Playbook == "" {
		return nil, nil
	}
	read, err := o.loader.Read(o.options.Playbook)
	if err != nil {
		return nil, err
	}
	plays := make([]*namedPlay, len(read))
	for i, p := range read {
		task := p.Variables(nil)
		variables, err := o.world.Scope("", &task)
		if err != nil { // a vars file may need a password; that matters only if the play is used
			variables, err = o.world.Scope("", nil)
		}
		if err != nil {
			return nil, err
		}
		plays[i] = &namedPlay{p, p.Title(variables), i + 1}
	}
	if len(o.options.Plays) == 0 {
		return plays, nil
	}
	return playsNamed(plays, o.options.Plays)
}

// playsNamed keeps the playbook's order. Each pattern must fit some play.
func playsNamed(plays []*namedPlay, patterns []string) ([]*namedPlay, error) {
	named := map[*namedPlay]bool{}
	for _, pattern := range patterns {
		matches, err := pyre.Glob(pattern)
		if err != nil {
			return nil, fmt.Errorf("--play: %w", err)
		}
		var others []string
		for _, p := range plays {
			if fits, _ := matches(p.title); fits || p.title == pattern {
				named[p] = true
			} else {
				others = append(others, strconv.Quote(p.title))
			}
		}
		if len(others) == len(plays) {
			return nil, diag.WithHint(fmt.Errorf("no play is named %q", pattern), "the plays are "+strings.Join(others, ", "))
		}
	}
	return slices.DeleteFunc(plays, func(p *namedPlay) bool { return !named[p] }), nil
}

// selects reports whether a play is for a host. Without a host, every play is.
func (o *origin) selects(p *namedPlay, host string) (bool, error) {
	selects, err := o.playHosts.Get(p.Play, func() (func(string) bool, error) {
		pattern, _, err := o.pattern(p.Play)
		if err != nil {
			return nil, err
		}
		selects, err := o.world.Selects(pattern)
		return selects, p.Place.Wrap(err)
	})
	return err == nil && (host == "" || selects(host)), err
}

// playOf returns the play that a record was made for, else the first that selects its host, else an empty one.
func (o *origin) playOf(r *record.Record) (*playbook.Play, error) {
	plays, err := o.plays()
	if err != nil {
		return nil, err
	}
	for i, p := range plays {
		if o.options.AllPlays && p.number != source.PlayNumber.Of(r.Source) {
			continue
		}
		selects, err := o.selects(p, r.Host)
		if selects && !o.options.AllPlays {
			o.warnOfLaterPlays(p, plays[i+1:], r.Host)
		}
		if selects || err != nil {
			return p.Play, err
		}
	}
	if o.options.Playbook != "" {
		o.warnOfNoPlay("get nothing from it")
	}
	return o.emptyPlay, nil
}

func (o *origin) warnOfLaterPlays(first *namedPlay, later []*namedPlay, host string) {
	maySelect := func(p *namedPlay) bool {
		selects, err := o.selects(p, host)
		return selects || err != nil
	}
	if slices.ContainsFunc(later, maySelect) {
		o.world.Files().Warn(
			fmt.Sprintf("%s: hosts get the variables of the play %q, though later plays select them too", o.options.Playbook, first.title),
			"hint", "choose one with --play NAME, or take each with --all-plays")
	}
}

func (o *origin) warnOfNoPlay(outcome string) {
	plays := "its plays"
	if len(o.options.Plays) > 0 {
		plays = "the chosen plays"
	}
	o.world.Files().Warn(fmt.Sprintf("%s: some hosts are in none of %s, and %s", o.options.Playbook, plays, outcome))
}

// perPlay returns a copy of a record for each play that selects its host.
func (s *Stream) perPlay(r *record.Record) (copies []*record.Record, err error) {
	from, err := s.originOf(r)
	if err != nil {
		return nil, err
	}
	plays, err := from.plays()
	if err != nil {
		return nil, err
	}
	for _, p := range plays {
		selects, err := from.selects(p, r.Host)
		if err != nil {
			return nil, err
		}
		if selects {
			copies = append(copies, copyFor(r, p))
		}
	}
	if copies == nil {
		from.warnOfNoPlay("are left out")
	}
	return copies, nil
}

// copyFor returns a record that shares nothing that resolving changes.
func copyFor(r *record.Record, p *namedPlay) *record.Record {
	made := *r
	made.Play, made.Vars, made.Secret = p.title, r.Vars.Clone(), slices.Clone(r.Secret)
	if r.Templates != nil {
		made.Templates = r.Templates.Clone()
	}
	if r.Registered != nil {
		made.Registered = r.Registered.Clone()
	}
	source.PlayNumber.Put(&made, p.number)
	return &made
}
