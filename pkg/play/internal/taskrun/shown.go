package taskrun

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// masking says what to hide when a result is printed. What is registered stays whole.
type masking struct {
	secrets      *scope.Secrets // nil if the task got no variables
	loopVars     *value.Dict    // an item's variables with their vaulted leaves masked, if it has a label
	passwords    []any          // given to add_host
	arguments    *value.Dict    // as the module reported them, if they are to be shown
	addsHost     bool
	ownMessage   bool // msg is the playbook's own text, as in debug and fail
	hidesMessage bool // msg is that of a plugin that was given a secret, which it may quote in any form
}

// messageFields are the fields of a result that explain rather than report.
var messageFields = []string{"msg", "message", "argument_errors", "changed_when_result", "failed_when_result", "warnings"}

// Shown returns the outcome as it may be printed.
func (r *Result) Shown() record.Outcome {
	if r.NoLog {
		return r.Censored()
	}
	shown := r.Outcome
	shown.Result = r.masking.result(r.Result)
	if len(r.items) > 0 {
		results := slices.Clone(value.Field[*value.List](r.Result, "results").Items)
		for i, item := range r.items {
			result, _ := results[i].(*value.Dict)
			results[i] = item.masking.result(result)
		}
		shown.Result.Set("results", value.NewList(results...))
	}
	return shown
}

// ShownHint returns the hint as it may be printed.
func (r *Result) ShownHint() string {
	if r.NoLog {
		return ""
	}
	return r.Mask(r.hint)
}

// Mask returns a message about the task without the secrets that the task drew on.
func (r *Result) Mask(message string) string {
	return r.masking.secrets.MaskMessage(message)
}

// ShownItem returns the item of a loop as it may be printed, or nil for the result of a whole task.
func (r *Result) ShownItem() *record.Item {
	switch {
	case r.item == nil:
		return nil
	case r.NoLog:
		return &record.Item{Value: "(censored due to no_log)"}
	}
	return &record.Item{Value: r.masking.withoutPasswords(r.item.Value), Label: r.item.Label}
}

// result returns a masked copy of a result.
func (m masking) result(result *value.Dict) *value.Dict {
	shown := withoutInvocation(result).Clone()
	for name, v := range m.loopVars.All() {
		if shown.Has(name) {
			shown.Set(name, v)
		}
	}
	for _, name := range messageFields {
		if message, given := shown.Get(name); given && !m.ownMessage {
			shown.Set(name, value.MapLeaves(message, m.message))
		}
	}
	if m.hidesMessage {
		shown.Set("msg", plugin.HiddenMessage)
	}
	if added, given := shown.Get("add_host"); given && m.addsHost {
		shown.Set("add_host", m.secrets.MaskLeaves(added))
		shown, _ = m.withoutPasswords(shown).(*value.Dict)
	}
	if m.arguments != nil {
		shown.Set("invocation", value.DictOf("module_args", m.argument(m.secrets.MaskLeaves(m.arguments))))
		// Many modules repeat an argument in their result, and command repeats its own as cmd.
		for name, v := range result.All() {
			if name == "cmd" || m.arguments.Has(name) {
				shown.Set(name, m.argument(m.secrets.MaskLeaves(v)))
			}
		}
	}
	return shown
}

// argument masks what the module has not, at any depth: each secret within a text, a file's content, and whatever
// has a name that sounds secret.
func (m masking) argument(v any) any {
	if items, isList := value.Items(v); isList {
		return value.NewList(each.Map(items, m.argument)...)
	}
	fields, isDict := v.(*value.Dict)
	if !isDict {
		return m.message(v)
	}
	shown := &value.Dict{}
	for name, field := range fields.All() {
		if field != nil && (name == "content" || scope.SoundsSecret(name)) {
			field = scope.Mask
		}
		shown.Set(m.secrets.MaskMessage(name), m.argument(field))
	}
	return shown
}

func (m masking) message(leaf any) any {
	if text, isText := leaf.(string); isText {
		return m.secrets.MaskMessage(text)
	}
	return leaf
}

func (m masking) withoutPasswords(v any) any {
	if len(m.passwords) == 0 {
		return v
	}
	return value.MapLeaves(v, func(leaf any) any {
		isLeaf := func(password any) bool { return value.Equal(password, leaf) }
		if _, isFlag := leaf.(bool); !isFlag && value.AnyLeaf(value.Tuple(m.passwords), isLeaf) {
			return scope.Mask
		}
		return leaf
	})
}

// withoutInvocation leaves out a module's arguments, which may hold secrets.
func withoutInvocation(result *value.Dict) *value.Dict {
	if !result.Has("invocation") {
		return result
	}
	return result.Filter(func(name string, _ any) bool { return name != "invocation" })
}
