package taskrun

import (
	"time"

	"github.com/fleetpipe/fleetpipe/internal/phrase"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/payload"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// call is a task with its keywords rendered, for one host and one item.
type call struct {
	*execution
	keywords *playbook.Reader
	prepared *payload.Task
	run      payload.Run
	result   *Result
	// update is what the latest attempt would set.
	update update
}

// once runs the task without its loop. The scope already holds the item's variables, if any.
func (e *execution) once(s *scope.Scope, item *value.Dict) *Result {
	c := &call{
		execution: e,
		keywords:  &playbook.Reader{Keywords: e.Task.Keywords, Scope: s},
		run:       payload.Run{Name: e.Title, Scope: s},
		result:    &Result{},
	}
	var err error
	if c.result.Outcome, err = c.carryOut(item); err != nil {
		c.result.Fail(err)
	}
	if c.run.DelegateScope != nil {
		scope.SecretsOf(s).Adopt(scope.SecretsOf(c.run.DelegateScope))
	}
	c.result.HidesDiff = !c.run.Diff && c.result.Result.Has("diff")
	return e.conclude(c.result, s)
}

// conclude adds what no_log and the ignore keywords say of an outcome.
func (e *execution) conclude(result *Result, s *scope.Scope) *Result {
	k := playbook.Reader{Keywords: e.Task.Keywords, Scope: s}
	result.masking.secrets = scope.SecretsOf(s)
	result.NoLog = k.Bool("no_log", false) || k.Err != nil || result.NoLog
	switch result.Status {
	case record.Failed:
		result.Ignored = k.Bool("ignore_errors", false)
	case record.Unreachable:
		result.Ignored = k.Bool("ignore_unreachable", false)
	}
	return result
}

func (c *call) carryOut(item *value.Dict) (record.Outcome, error) {
	if err := c.findDelegate(item); err != nil {
		return record.Outcome{}, taskFailed(err)
	}
	// A keyword that cannot be rendered is no error in a task that is skipped.
	c.readAccess()
	if holds, falseOne, err := c.keywords.Holds("when"); !holds {
		return c.skipped(falseOne, c.run.Scope), taskFailed(err)
	}
	if c.Task.Refusal != nil {
		c.result.Refusal = c.Task.Refusal
		return record.Outcome{}, c.Task.Refusal
	}
	err := c.readKeywords()
	if err == nil && c.run.Delegate == "" {
		err = scope.CheckAccess(c.run.Scope)
	}
	if err != nil {
		return record.Outcome{}, taskFailed(err)
	}
	if c.Task.IsInclude() {
		return c.include(item)
	}
	return c.repeat()
}

// skipped names the false condition. Its {{ }} are rendered only for a result that is registered.
func (e *execution) skipped(condition any, s *scope.Scope) record.Outcome {
	shown := scope.AsWritten(condition)
	if e.Task.Registers() {
		shown = renderedIfPossible(condition, s)
	}
	return record.ConditionFalse(shown)
}

func renderedIfPossible(definition any, s *scope.Scope) any {
	if rendered, err := s.Render(definition); err == nil {
		return rendered
	}
	return scope.AsWritten(definition)
}

func (c *call) findDelegate(item *value.Dict) error {
	delegate, setting := c.keywords.Rendered("delegate_to")
	if setting == nil || setting.Value == "" {
		return c.keywords.Err
	}
	if delegate == nil || delegate == "" { // running on the host itself instead could do harm
		return setting.Place.Wrap(phrase.Errorf(phrase.EmptyDelegate, scope.AsWritten(setting.Value)))
	}
	name := value.Str(delegate)
	s, err := c.runner.World.Scope(name, c.Vars)
	if err != nil && len(c.Vars.VarsFiles) > 0 { // a delegate need not have the play's files for each host
		withoutFiles := *c.Vars
		withoutFiles.VarsFiles = nil
		s, err = c.runner.World.Scope(name, &withoutFiles)
	}
	if err != nil {
		return err
	}
	c.run.Delegate, c.run.DelegateScope, c.result.Delegate = name, s.With(item), name
	c.run.Scope = c.run.Scope.WithDelegate(name, c.run.DelegateScope)
	c.keywords.Scope = c.run.Scope
	return nil
}

func (c *call) readAccess() {
	k := c.keywords
	own := access.OfKeywords(k)
	c.run.Access = own.Or(c.runner.World.Access)
	if c.run.DelegateScope != nil {
		own.Connection.Host = c.run.Delegate
	}
	if own.Connection != (record.Connection{}) {
		c.run.Scope = c.run.Scope.WithAccess(own)
		k.Scope = c.run.Scope
	}
}

// maxTimeout is the most seconds that Ansible takes for a task's timeout.
const maxTimeout = 100_000_000

func (c *call) readKeywords() (err error) {
	k := c.keywords
	c.run.Environment = k.Keywords.Definitions("environment")
	c.run.ModuleDefaults = k.Keywords.Definitions("module_defaults")
	c.run.Check = k.Bool("check_mode", c.Check)
	c.run.Diff = k.Bool("diff", c.runner.World.Diff)
	c.run.NoLog = k.Bool("no_log", false)
	timeout := k.Int("timeout", 0)
	if (timeout < 0 || timeout > maxTimeout) && !c.Task.IsInclude() {
		return phrase.Errorf(phrase.BadTimeout+": the most is %d seconds, and 0 means none", timeout, maxTimeout)
	}
	c.run.Timeout = float64(timeout)
	c.run.Async = k.Int("async", 0)
	c.result.Notify = k.Texts("notify")
	// These matter only later, if at all, but a mistake in them should show at once.
	k.Int("poll", 0)
	k.Bool("ignore_errors", false)
	k.Bool("ignore_unreachable", false)
	if c.prepared, err = (Modules{c.runner.Builder}).TaskOf(c.Task, c.run.Scope); err != nil {
		return err
	}
	return k.Err
}

// readRetries reads retries and delay. A task that is not to be repeated gets no retries.
func (c *call) readRetries() (retries int, delay time.Duration) {
	if c.Task.Keywords.Has("until") {
		retries = 3
	}
	seconds := c.keywords.Float("delay", 5)
	if seconds < 0 {
		seconds = 1
	}
	return max(c.keywords.Int("retries", retries), 0), argspec.Seconds(seconds)
}

// delegatesFacts reads delegate_facts. For a loop Ansible goes by the keyword as written, so any template is true.
func (c *call) delegatesFacts() bool {
	rendered := c.keywords.Bool("delegate_facts", false)
	if settings := c.Task.Keywords["delegate_facts"]; c.Task.Loop != nil && len(settings) > 0 {
		return value.Truthy(scope.AsWritten(settings[len(settings)-1].Value))
	}
	return rendered
}

// repeat makes attempts until one is final.
func (c *call) repeat() (record.Outcome, error) {
	retries, delay := c.readRetries()
	delegatesFacts := c.delegatesFacts()
	if c.keywords.Err != nil {
		return record.Outcome{}, taskFailed(c.keywords.Err)
	}
	for attempt := 1; ; attempt++ {
		outcome, err := c.attempt()
		if err != nil || outcome.Final || outcome.Status == record.Unreachable || outcome.Result.Has("timedout") {
			return finished(outcome.Result), err
		}
		if delegatesFacts {
			c.update.host = c.run.Delegate
		}
		c.result.updates = []update{c.update}
		result := outcome.Result
		setDefault(result, "failed", false)
		setDefault(result, "changed", false)
		if retries > 0 {
			result.Set("attempts", attempt)
		}
		c.judge(result)
		if retries == 0 {
			return finished(result), nil
		}
		if done, err := c.isDone(result); done || err != nil {
			return finished(result), taskFailed(err)
		}
		if attempt > retries {
			result.Set("attempts", retries) // as Ansible counts
			result.Set("failed", true)
			return finished(result), nil
		}
		c.Retrying(retries - attempt + 1)
		if err := c.sleep(delay); err != nil {
			return record.Outcome{}, err
		}
	}
}

func finished(result *value.Dict) record.Outcome {
	outcome := record.OutcomeOf(result)
	if outcome.Status.IsFailure() {
		setDefault(result, "exception", phrase.NoTraceback)
		setDefault(result, "msg", phrase.Unexplained)
	}
	// A false failed_when has the last word on the status, even when the retries ran out.
	if verdict, _ := result.Get("failed_when_result"); verdict == false && outcome.Status == record.Failed {
		outcome.Status = record.OK
		if flag(result, "changed") {
			outcome.Status = record.Changed
		}
	}
	return outcome
}

// holds evaluates conditions that may look at the task's own result.
func (c *call) holds(keyword string, result *value.Dict) (bool, error) {
	data := &value.Dict{}
	seen := c.update
	if seen.host != "" {
		seen = update{facts: seen.facts} // a delegate's variables show only to later items
	}
	s := seen.preview(c.run.Scope, data)
	if c.Task.Register != "" {
		data.Set(c.Task.Register, result.Clone())
	}
	c.progress.judged = result
	k := playbook.Reader{Keywords: c.Task.Keywords, Scope: c.projecting(s.With(data))}
	holds, _, err := k.Holds(keyword)
	c.progress.judged = nil
	return holds, err
}

func (c *call) hasConditions(keyword string) bool {
	return len(c.Task.Keywords.Definitions(keyword)) > 0
}

// judge applies changed_when and failed_when.
func (c *call) judge(result *value.Dict) {
	if flag(result, "skipped") {
		return
	}
	if flag(result, "failed") {
		setDefault(result, "exception", phrase.NoTraceback)
	}
	for _, field := range []string{"changed", "failed"} {
		keyword := field + "_when"
		if !c.hasConditions(keyword) {
			continue
		}
		holds, err := c.holds(keyword, result)
		if err != nil {
			result.Set("failed", true)
			cause := c.result.explain(err)
			result.Set(keyword+"_result", cause)
			setDefault(result, "msg", cause)
			return
		}
		result.Set(field, holds)
		if field == "failed" || c.Task.Records("changed_when_result") {
			result.Set(keyword+"_result", holds)
		}
	}
	if exception, had := result.Get("exception"); had && !flag(result, "failed") {
		result.Delete("exception")
		if c.result.args != nil { // it ran on a host
			result.Set("failed_when_suppressed_exception", exception)
		}
	}
}

func (c *call) isDone(result *value.Dict) (bool, error) {
	if !c.hasConditions("until") {
		return !flag(result, "failed"), nil
	}
	return c.holds("until", result)
}
