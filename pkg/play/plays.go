package play

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// runningPlay is a play in progress, with its own keywords rendered.
type runningPlay struct {
	run     *run
	source  *playbook.Play
	about   *event.Play
	answers *scope.Layer // to vars_prompt
	// keywords reads the play's own, with the variables that it began with.
	keywords *playbook.Reader
	hosts    playHosts
	ended    bool // by end_play

	gatherFacts       bool
	forceHandlers     bool
	maxFailPercentage float64
}

func (r *run) newPlay(id int, source *playbook.Play) *runningPlay {
	about := &event.Play{ID: id, File: source.Place.File, Line: source.Place.Line, Playbook: source.Playbook}
	return &runningPlay{run: r, source: source, about: about, hosts: playHosts{removed: map[string]bool{}}}
}

// runBatches runs the play, as far as the run goes on.
func (p *runningPlay) runBatches() {
	r := p.run
	if r.isOver() {
		p.skip()
		return
	}
	batches, err := p.prepare()
	if r.interrupted() || r.abort(err) {
		p.skip()
		return
	}
	if len(batches) == 0 {
		r.emit(event.Event{Kind: event.PlayStarted, Play: p.about})
		r.warn(p.source.Place, "no hosts matched, so this play is skipped")
		r.emit(event.Event{Kind: event.PlayEnded, Play: p.about})
	}
	for i, names := range batches {
		b := p.newBatch(names)
		newlyDown := b.runPlay()
		r.hostsDown += newlyDown
		r.tooManyDown = r.runtime.MaxFail.IsExceededBy(r.hostsDown, newlyDown, len(names))
		r.stopped = r.tooManyDown || b.exceedsMaxFail() || newlyDown == len(names)
		if r.isOver() {
			p.leaveUnfinished(namesOf(each.Where(b.hosts, func(h *batchHost) bool { return h.cutShort })))
		}
		if p.ended {
			return
		}
		if r.isOver() {
			p.leaveUnfinished(slices.Concat(batches[i+1:]...))
			return
		}
	}
}

func (p *runningPlay) isLinear() bool {
	return p.about.Strategy == "linear"
}

// needsFacts reports whether the play starts by gathering a host's facts.
func (p *runningPlay) needsFacts(h *batchHost) bool {
	return p.gatherFacts && (p.run.playbook.loader.Gathering != "smart" || !scope.WasGathered(p.run.world, h.name))
}

// prepare asks the play's prompts, renders its keywords, and returns its batches.
func (p *runningPlay) prepare() (batches [][]string, err error) {
	if p.answers, err = p.ask(); err != nil {
		return nil, err
	}
	k, err := p.reader()
	if err != nil {
		return nil, err
	}
	defer func() { err = scope.SecretsOf(k.Scope).MaskError(err) }()
	p.about.Name = p.source.Title(k.Scope)
	matched, ordered, err := p.run.playbook.hostsOf(k)
	if err != nil {
		return nil, err
	}
	p.keywords, p.hosts.all = k, value.ListOf(matched)
	p.about.Strategy = k.Choice("strategy")
	p.gatherFacts = k.Bool("gather_facts", true)
	p.forceHandlers = k.Bool("force_handlers", p.run.playbook.options.ForceHandlers)
	if p.maxFailPercentage, err = percentage(k.Value("max_fail_percentage")); err != nil {
		return nil, p.source.Place.Errorf("max_fail_percentage: %w", err)
	}
	sizes := k.Texts("serial")
	if given, _ := p.run.runtime.Serial.MarshalText(); len(given) > 0 {
		sizes = []string{string(given)}
	}
	if batches, err = split(ordered, sizes); err != nil {
		return nil, p.source.Place.Errorf("serial: %w", err)
	}
	return batches, k.Err
}

// reader renders the play's keywords, for which there is no host.
func (p *runningPlay) reader() (*playbook.Reader, error) {
	variables := p.variables(p.source.Public)
	s, err := p.run.world.Scope("", &variables)
	return &playbook.Reader{Keywords: p.source.Keywords, Scope: s}, err
}

// hostsOf returns a play's hosts as the inventory lists them, and in the play's own order.
func (p *Playbook) hostsOf(k *playbook.Reader) (matched, ordered []string, err error) {
	pattern, order := strings.Join(k.Texts("hosts"), ","), k.Choice("order")
	if k.Err != nil || pattern == "" {
		return nil, nil, k.Err
	}
	if matched, err = scope.Match(p.world, pattern, scope.SecretsOf(k.Scope)); err != nil {
		return nil, nil, k.Keywords["hosts"][0].Place.Wrap(err)
	}
	if matched, err = p.limited(matched); err != nil {
		return nil, nil, err
	}
	ordered = slices.Clone(matched)
	if strings.HasSuffix(order, "sorted") {
		slices.Sort(ordered)
	}
	if strings.HasPrefix(order, "reverse_") {
		slices.Reverse(ordered)
	}
	if order == "shuffle" {
		rand.Shuffle(len(ordered), func(i, j int) { ordered[i], ordered[j] = ordered[j], ordered[i] })
	}
	return matched, ordered, nil
}

// limited returns the hosts that Options.Limit admits.
func (p *Playbook) limited(names []string) ([]string, error) {
	if p.options.Limit == nil {
		return names, nil
	}
	admits, err := p.world.Limited(*p.options.Limit)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return !admits(name) }), nil
}

func percentage(v any) (float64, error) {
	if v == nil {
		return math.Inf(1), nil
	}
	n, err := strconv.ParseFloat(strings.TrimSuffix(value.Str(v), "%"), 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a percentage", value.Str(v))
	}
	return n, nil
}
