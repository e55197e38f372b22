package vars

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Change is a variable that differs between saved records and a stream's. It holds no secret.
type Change struct {
	Host, Name string
	Play       string // under Options.AllPlays
	// Old or New is nil if the variable is not defined there.
	Old, New *Version
}

// Version is what a variable came to on one side of a [Change].
type Version struct {
	Value any
	// Error says why the variable is unresolved. Value is then its definition.
	Error string
}

// Comparison holds saved records against those of a stream. It is for one goroutine at a time.
type Comparison struct {
	stream  *Stream
	listing Listing
	saved   []*record.Record     // in their order; nil once compared
	waiting map[hostInPlay][]int // indexes of saved
	// isLimited says that the stream holds only some of its inventory's hosts.
	isLimited bool
}

type hostInPlay struct{ host, play string }

// Compare reads records that were resolved earlier. Of l, it uses the Names and Stringify.
func (s *Stream) Compare(saved iter.Seq2[*record.Record, error], l Listing) (*Comparison, error) {
	c := &Comparison{
		stream: s, waiting: map[hostInPlay][]int{},
		listing: Listing{Names: l.Names, Stringify: l.Stringify, KeepUnresolved: true},
	}
	for r, err := range saved {
		if err == nil {
			err = s.checkSaved(r)
		}
		if err != nil {
			return nil, err
		}
		key := hostInPlay{r.Host, r.Play}
		c.waiting[key] = append(c.waiting[key], len(c.saved))
		c.saved = append(c.saved, &record.Record{Host: r.Host, Play: r.Play, Vars: writtenValues(r), Errors: r.Errors, Secret: r.Secret})
	}
	if len(c.saved) == 0 {
		return nil, diag.WithHint(errors.New("there are no saved records to compare with"), "the run that saved them may have failed")
	}
	return c, nil
}

func (s *Stream) checkSaved(r *record.Record) error {
	isUnrendered := func(name string) bool { return !r.Vars.Has(name) && !r.Errors.Has(name) }
	if r.Vars == nil || slices.ContainsFunc(r.Templates.Names(), isUnrendered) {
		return diag.WithHint(fmt.Errorf("the saved record of %s holds no resolved variables", r.Host), "save what vars-resolve prints")
	}
	if s.options.AllPlays != (r.Play != "") {
		return diag.WithHint(fmt.Errorf("the saved record of %s is not for the same plays", r.Host), "give --all-plays both times, or neither")
	}
	return nil
}

// writtenValues returns a record's values, and the definitions of those that are unresolved.
func writtenValues(r *record.Record) *value.Dict {
	for name, definition := range r.Templates.All() {
		if !r.Vars.Has(name) {
			r.Vars.Set(name, scope.AsWritten(definition))
		}
	}
	return r.Vars
}

// Changes resolves a record of the stream, and returns how it differs from the saved one of its host.
// A secret that was saved with a mask cannot be compared, and is left out with a warning.
func (c *Comparison) Changes(r *record.Record) ([]Change, []Unresolved, error) {
	c.isLimited = c.isLimited || source.Limit.In(r.Source)
	old := c.take(r)
	unresolved, err := c.stream.Resolve(r, c.listing)
	return c.between(old, r), unresolved, err
}

// Skip leaves a record's host out of the comparison.
func (c *Comparison) Skip(r *record.Record) {
	c.take(r)
}

func (c *Comparison) take(r *record.Record) *record.Record {
	key := hostInPlay{r.Host, r.Play}
	if len(c.waiting[key]) == 0 {
		return &record.Record{Host: r.Host, Play: r.Play}
	}
	i := c.waiting[key][0]
	old := c.saved[i]
	c.saved[i], c.waiting[key] = nil, c.waiting[key][1:]
	return old
}

// Gone returns the variables of the saved hosts that the stream did not have, unless it had a limit.
func (c *Comparison) Gone() (changes []Change) {
	for _, old := range c.saved {
		if old != nil && !c.isLimited {
			changes = append(changes, c.between(old, &record.Record{})...)
		}
	}
	return changes
}

func (c *Comparison) between(old, now *record.Record) (changes []Change) {
	names := slices.Compact(slices.Sorted(slices.Values(append(old.Vars.Names(), now.Vars.Names()...))))
	if c.listing.Names != nil {
		known := names
		names = scope.ExpandNames(c.listing.Names, func() []string { return slices.Clone(known) })
	}
	for _, name := range names {
		change := Change{Host: old.Host, Play: old.Play, Name: name}
		var wasSecret, isSecret bool
		change.Old, wasSecret = versionIn(old, name)
		change.New, isSecret = versionIn(now, name)
		if wasSecret && change.Old.Value == scope.Mask && change.New != nil {
			c.stream.files.Warn("the saved records were redacted, so their secrets are not compared")
			continue
		}
		if isSame(change.Old, change.New) {
			continue
		}
		for _, version := range []*Version{change.Old, change.New} {
			if version != nil && (wasSecret || isSecret) {
				version.Value = scope.Mask
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func versionIn(r *record.Record, name string) (version *Version, isSecret bool) {
	v, root, found := scope.Follow(r.Vars, name)
	isSecret = slices.Contains(r.Secret, root)
	if isSecret && value.Field[string](r.Vars, root) == scope.Mask {
		v, found = scope.Mask, true
	}
	if !found {
		return nil, false
	}
	return &Version{v, value.Field[string](r.Errors, name)}, isSecret
}

// isSame overlooks the order of keys and the wording of errors, but tells 1 from 1.0 and from true.
func isSame(a, b *Version) bool {
	if a == nil || b == nil {
		return a == b
	}
	return (a.Error == "") == (b.Error == "") && scope.SameValue(a.Value, b.Value)
}
