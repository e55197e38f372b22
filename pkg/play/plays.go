package play

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// playRun is a play in progress, with its own keywords rendered.
type playRun struct {
	*run
	play     *playbook.Play
	title    string
	answers  *scope.Layer // to vars_prompt
	strategy string
	gathers  bool
	forces   bool    // force_handlers
	maxFail  float64 // percent

	all        *value.List     // ansible_play_hosts_all
	present    *value.List     // ansible_play_hosts; nil when it must be worked out again
	listed     map[string]bool // the same as a set, once a host is added
	left       map[string]bool
	isPlayOver bool // by end_play
}

// runPlay runs a play in batches, and reports whether later plays may run.
func (r *run) runPlay(play *playbook.Play) bool {
	p := &playRun{run: r, play: play, left: map[string]bool{}}
	batches, err := p.prepare()
	if r.interrupted() {
		p.reportNotRun(slices.Concat(batches...), interruption)
		return true
	}
	if r.abort(err) {
		return false
	}
	if len(batches) == 0 {
		r.announce(heading{"PLAY", p.title})
		r.warn(play.Place, "no hosts matched, so this play is skipped")
	}
	for i, names := range batches {
		b := p.newBatch(names)
		goOn := b.runAll()
		r.downInAll += b.newlyDown
		if r.interrupted() {
			unfinished := namesOf(filter(b.members, func(m *member) bool { return m.cutShort }))
			p.reportNotRun(slices.Concat(unfinished, slices.Concat(batches[i+1:]...)), interruption)
			return true // so that the hosts of later plays are reported too
		}
		if r.MaxFail.IsExceededBy(r.downInAll, b.newlyDown, len(names)) {
			p.reportNotRun(slices.Concat(batches[i+1:]...), "more hosts have failed than --max-fail allows")
			return false
		}
		if !goOn || p.isPlayOver {
			return goOn
		}
	}
	return true
}

func (p *playRun) prepare() ([][]string, error) {
	var err error
	if p.answers, err = p.ask(); err != nil {
		return nil, err
	}
	k, err := p.reader()
	if err != nil {
		return nil, err
	}
	p.title = p.play.Title(k.Scope)
	matched, ordered, err := p.hostsOf(k)
	if err != nil {
		return nil, err
	}
	p.all = value.ListOf(matched)
	p.strategy = k.Choice("strategy")
	p.gathers = k.Bool("gather_facts", true)
	p.forces = k.Bool("force_handlers", p.options.ForceHandlers)
	if p.maxFail, err = percentage(k.Value("max_fail_percentage")); err != nil {
		return nil, p.play.Place.Errorf("max_fail_percentage: %w", err)
	}
	sizes := k.Texts("serial")
	if given, _ := p.Serial.MarshalText(); len(given) > 0 {
		sizes = []string{string(given)}
	}
	batches, err := split(ordered, sizes)
	if err != nil {
		return nil, p.play.Place.Errorf("serial: %w", err)
	}
	return batches, k.Err
}

// reader renders the play's keywords, for which there is no host.
func (p *playRun) reader() (*playbook.Reader, error) {
	variables := p.variables(p.play.Public)
	s, err := p.world.Scope("", &variables)
	return &playbook.Reader{Keywords: p.play.Keywords, Scope: s}, err
}

// hostsOf returns a play's hosts as the inventory lists them, and in the play's own order.
func (p *Playbook) hostsOf(k *playbook.Reader) (matched, ordered []string, err error) {
	pattern, order := strings.Join(k.Texts("hosts"), ","), k.Choice("order")
	if k.Err != nil || pattern == "" {
		return nil, nil, k.Err
	}
	if matched, err = p.world.Match(pattern); err != nil {
		return nil, nil, k.Keywords["hosts"][0].Place.Wrap(err)
	}
	if limit := p.options.Limit; limit != nil {
		admits, err := p.world.Limited(*limit)
		if err != nil {
			return nil, nil, err
		}
		matched = slices.DeleteFunc(matched, func(name string) bool { return !admits(name) })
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

// split cuts hosts into batches of the given sizes, of which the last repeats.
func split(hosts, sizes []string) (batches [][]string, err error) {
	for i, rest := 0, hosts; len(rest) > 0; i++ {
		n := len(rest)
		if len(sizes) > 0 {
			if n, err = batchSize(sizes[min(i, len(sizes)-1)], len(hosts)); err != nil {
				return nil, err
			}
		}
		if n <= 0 || n > len(rest) {
			n = len(rest)
		}
		batches, rest = append(batches, rest[:n]), rest[n:]
	}
	return batches, nil
}

func batchSize(size string, total int) (int, error) {
	digits, isShare := strings.CutSuffix(strings.TrimSpace(size), "%")
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || math.Abs(n) > math.MaxInt32 || math.IsNaN(n) {
		return 0, fmt.Errorf("%q is neither a number nor a percentage", size)
	}
	if isShare {
		return max(int(n/100*float64(total)), 1), nil
	}
	return int(n), nil
}

const interruption = "the run was interrupted"

// reportNotRun gives a failed result to each host that is left with tasks to do.
func (p *playRun) reportNotRun(names []string, cause string) {
	for _, name := range names {
		if h := p.host(name); !h.failed && !h.unreachable {
			h.failed = true
			h.Failed++
			outcome := record.Failure(cause + ", so the remaining tasks were not run")
			outcome.Result.Set("not_run", true)
			p.abort(p.Result(p.newRecord(h, "", "", outcome, record.Details{})))
		}
	}
}

func (p *playRun) newRecord(h *host, task, module string, outcome record.Outcome, details record.Details) *record.Record {
	r := &record.Record{Host: h.Host, Play: p.title, Task: task, Module: module, Outcome: outcome}
	if h.input != nil {
		r.Extra = h.input.Extra
	}
	r.SetDetails(details)
	return r
}
