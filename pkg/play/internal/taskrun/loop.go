package taskrun

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// loop is a task's items, and what loop_control says of them.
type loop struct {
	items           *value.List
	name, indexName string
	extended        bool
	showsAll        bool
	pause           time.Duration
	secret          bool  // the items drew on a vault
	masked          *loop // the same, with the items as they may be printed
}

func (e *execution) loop(s *scope.Scope) *Result {
	l, err := e.readLoop(s)
	result := &Result{}
	switch {
	case err != nil:
		e.withoutItems(result, s, err)
	case len(l.items.Items) == 0:
		result.Outcome = record.OutcomeOf(value.DictOf(
			"changed", false, "skipped", true, "skipped_reason", phrase.NoItems, "results", value.NewList(),
		))
	default:
		items, err := e.runItems(l, s)
		if err == nil {
			return summarize(items)
		}
		result.Fail(err) // as in Ansible, all that the items reported and set is lost
		result.Result.Delete("changed")
		result.NoLog = summarize(items).NoLog
	}
	return e.conclude(result, s)
}

// withoutItems fails a task whose list cannot be rendered, unless the list is undefined and a condition is false.
func (e *execution) withoutItems(result *Result, s *scope.Scope, cause error) {
	if !scope.IsUndefined(cause) {
		result.Fail(cause)
		result.Result.Delete("changed") // Ansible registers none here
		return
	}
	k := playbook.Reader{Keywords: e.Task.Keywords, Scope: s}
	if holds, falseOne, err := k.Holds("when"); !holds && err == nil {
		result.Outcome = e.skipped(falseOne, s)
		return
	}
	result.Fail(taskFailed(cause))
}

func (e *execution) readLoop(s *scope.Scope) (*loop, error) {
	found, err := e.items(s)
	if err != nil {
		return nil, err
	}
	settled, err := scope.Settled(s, value.NewList(found...))
	if err != nil {
		return nil, err
	}
	items, _ := value.Items(settled)
	control := playbook.Reader{Keywords: e.Task.Loop.Control, Scope: s}
	l := &loop{
		items:     value.NewList(items...),
		secret:    s.UsedSecret(),
		name:      cmp.Or(control.Text("loop_var"), "item"),
		indexName: control.Text("index_var"),
		extended:  control.Bool("extended", false),
		showsAll:  control.Bool("extended_allitems", true),
		pause:     argspec.Seconds(control.Float("pause", 0)),
	}
	if control.Err == nil && !scope.IsVariableName(l.name) {
		return nil, phrase.Errorf(phrase.BadName, value.Repr(l.name))
	}
	return l, control.Err
}

func (e *execution) items(s *scope.Scope) ([]any, error) {
	terms := e.Task.Loop.Terms
	if lookup := e.Task.Loop.Lookup; lookup != "" {
		s = s.With(value.DictOf("_first_found_folder", searchDir(e.Task.Module)))
		s.LoopsOver(terms.Value)
		return s.Lookup(lookup, terms.Value)
	}
	s.LoopsOver(terms.Value)
	rendered, err := s.Render(terms.Value)
	if err != nil {
		return nil, err
	}
	items, isList := value.Items(rendered)
	if !isList {
		err := terms.Place.Wrap(phrase.Errorf(phrase.LoopNeedsList, value.TypeName(rendered)))
		return nil, diag.WithHint(err, "use dict2items for a mapping, and query() rather than lookup()")
	}
	return items, nil
}

// searchDir is where with_first_found looks, which Ansible guesses from the module's name.
func searchDir(module string) string {
	for _, word := range []string{"template", "var"} {
		if strings.Contains(module, word) {
			return word + "s"
		}
	}
	return "files"
}

// variables returns what a task sees of the item at i, which its result shows too.
func (l *loop) variables(i int) *value.Dict {
	items := l.items.Items
	vars := value.DictOf(l.name, items[i], "ansible_loop_var", l.name)
	if l.indexName != "" {
		vars.Set(l.indexName, i)
		vars.Set("ansible_index_var", l.indexName)
	}
	if !l.extended {
		return vars
	}
	n := len(items)
	about := value.DictOf("index", i+1, "index0", i, "first", i == 0, "last", i == n-1, "length", n, "revindex", n-i, "revindex0", n-i-1)
	if l.showsAll {
		about.Set("allitems", l.items)
	}
	if i+1 < n {
		about.Set("nextitem", items[i+1])
	}
	if i > 0 {
		about.Set("previtem", items[i-1])
	}
	vars.Set("ansible_loop", about)
	return vars
}

// identities returns, for each item, a text that is equal only where its variables are.
func (l *loop) identities() []string {
	var whole [sha256.Size]byte
	if l.extended {
		whole = sha256.Sum256([]byte(value.Repr(l.items)))
	}
	keys := make([]string, len(l.items.Items))
	for i, item := range l.items.Items {
		keys[i] = value.Repr(item)
		if l.extended || l.indexName != "" {
			keys[i] += fmt.Sprintf(" %d %x", i, whole)
		}
	}
	return keys
}

// runItems returns an error only for a break_when that cannot be evaluated.
func (e *execution) runItems(l *loop, base *scope.Scope) (results []*Result, broken error) {
	var identities []string
	if e.Task.IsInclude() {
		identities = l.identities()
	}
	carried := &value.Dict{} // what earlier items registered and set
	kept := loopFacts{registered: e.Task.Registers()}
	for i := range l.items.Items {
		if i > 0 {
			if err := e.sleep(l.pause); err != nil {
				interrupted := &Result{}
				interrupted.Fail(err)
				return append(results, interrupted), nil
			}
		}
		began, vars := time.Now(), l.variables(i)
		e.progress.item = vars
		result := e.once(scope.WithItem(e.projecting(base.With(carried)), vars, l.secret), vars)
		result.Result.Update(vars)
		for j := range result.Inclusions {
			result.Inclusions[j].Key += identities[i]
		}
		for _, u := range result.updates {
			base = u.preview(base, carried)
		}
		if e.Task.Register != "" {
			carried.Set(e.Task.Register, result.Result)
		}
		s := scope.WithItem(base.With(carried), vars, l.secret)
		results = append(results, result)
		e.progress.items, e.progress.lastItem = results, s
		var stop bool
		stop, broken = e.control(result, l.items.Items[i], e.projecting(s))
		if l.secret && e.Task.Loop.Control.Has("label") {
			l.mask(result, i, scope.SecretsOf(s))
		}
		result.Module, result.Duration = e.Task.ModuleFor(s), time.Since(began)
		if err := kept.add(result); err != nil {
			result.Fail(err)
			result.Result.Update(vars)
			result, stop = e.conclude(result, s), true
		}
		e.Item(result)
		if stop || broken != nil || result.Refusal != nil {
			break
		}
	}
	return results, broken
}

// mask hides the vaulted leaves of the item at i from whoever reads its result.
func (l *loop) mask(result *Result, i int, secrets *scope.Secrets) {
	if l.masked == nil {
		masked := *l
		masked.items, _ = secrets.MaskLeaves(l.items).(*value.List)
		l.masked = &masked
	}
	result.item.Value, result.masking.loopVars = l.masked.items.Items[i], l.masked.variables(i)
}

// control labels an item's result, and reports whether break_when ends the loop.
func (e *execution) control(result *Result, item any, s *scope.Scope) (stop bool, err error) {
	control := playbook.Reader{Keywords: e.Task.Loop.Control, Scope: s}
	result.item = &record.Item{Value: item, Label: control.Value("label")}
	if control.Err != nil {
		result.Result.Update(value.DictOf("failed", true, "msg", result.explain(control.Err)))
		result.Outcome = record.OutcomeOf(result.Result)
		e.conclude(result, s)
	} else if len(control.Keywords.Definitions("break_when")) > 0 && result.Refusal == nil {
		stop, _, err = control.Holds("break_when")
		if err == nil && e.Task.Records("break_when_result") {
			result.Result.Set("break_when_result", stop)
		}
	}
	return stop, err
}

// summarize returns the result of a whole loop.
func summarize(items []*Result) *Result {
	summary := &Result{items: items, masking: masking{secrets: items[0].masking.secrets, ownMessage: true}}
	results, notes, worst := value.NewList(), &value.Dict{}, record.Skipped
	for _, item := range items {
		results.Items = append(results.Items, moveNotes(item.Result, notes))
		summary.NoLog = summary.NoLog || item.NoLog
		summary.Refusal = cmp.Or(summary.Refusal, item.Refusal)
		summary.Notify = append(summary.Notify, item.Notify...)
		summary.Inclusions = append(summary.Inclusions, item.Inclusions...)
		summary.Added = append(summary.Added, item.Added...)
		summary.updates = append(summary.updates, item.updates...)
		if severity(item.Status) > severity(worst) {
			worst = item.Status
		}
	}
	result := value.DictOf("results", results, "skipped", worst == record.Skipped)
	message := phrase.AllCompleted
	if slices.ContainsFunc(items, func(item *Result) bool { return flag(item.Result, "failed") }) {
		result.Set("failed", true)
		message = phrase.SomeFailed
	}
	changed := slices.ContainsFunc(items, (*Result).Changed)
	switch {
	case worst == record.Skipped:
		message = phrase.AllSkipped
	case worst == record.Unreachable:
		result.Set("unreachable", true)
	case worst == record.OK && changed: // by an item that was skipped as well
		worst = record.Changed
	}
	result.Set("msg", message)
	result.Update(notes)
	result.Set("changed", changed)
	summary.Outcome = record.Outcome{Status: worst, Result: result}
	summary.Ignored = worst.IsFailure() && !slices.ContainsFunc(items, func(item *Result) bool {
		return item.Status == worst && !item.Ignored
	})
	return summary
}

// moveNotes returns an item's result without its warnings and deprecations, which the loop's result gathers.
func moveNotes(result, notes *value.Dict) *value.Dict {
	for _, name := range []string{"warnings", "deprecations"} {
		if own := value.Field[*value.List](result, name); own != nil {
			setDefault(notes, name, value.NewList())
			gathered := value.Field[*value.List](notes, name)
			gathered.Items = append(gathered.Items, own.Items...)
			result = result.Filter(func(field string, _ any) bool { return field != name })
		}
	}
	return result
}

func severity(status record.Status) int {
	return slices.Index([]record.Status{record.Skipped, record.OK, record.Changed, record.Failed, record.Unreachable}, status)
}
