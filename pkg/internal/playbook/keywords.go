package playbook

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/spell"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// site is a set of the places where a keyword may stand.
type site uint8

const (
	onPlay site = 1 << iota
	onRole
	onBlock
	onTask
	onInclude // include_tasks and include_role
	onHandler

	belowPlay  = onRole | onBlock | onTask
	everywhere = onPlay | belowPlay
)

func (s site) String() string {
	switch s &^ onHandler {
	case onPlay:
		return "a play"
	case onRole:
		return "a role or an imported playbook"
	case onBlock:
		return "a block"
	case onInclude:
		return "an include"
	}
	return "a task"
}

type keyword struct {
	sites site
	// inherited says that the tasks inside get it.
	inherited bool
}

var keywords = map[string]keyword{
	"any_errors_fatal":   {everywhere, true},
	"become":             {everywhere, true},
	"become_exe":         {everywhere, true},
	"become_flags":       {everywhere, true},
	"become_method":      {everywhere, true},
	"become_user":        {everywhere, true},
	"check_mode":         {everywhere, true},
	"connection":         {everywhere, true},
	"diff":               {everywhere, true},
	"environment":        {everywhere, true},
	"ignore_errors":      {everywhere | onInclude, true},
	"ignore_unreachable": {everywhere, true},
	"module_defaults":    {everywhere, true},
	"no_log":             {everywhere | onInclude, true},
	"port":               {everywhere, true},
	"remote_user":        {everywhere, true},
	"run_once":           {everywhere | onInclude, true},
	"tags":               {everywhere | onInclude, true},
	"throttle":           {everywhere, true},
	"timeout":            {everywhere | onInclude, true},
	"delegate_facts":     {belowPlay, true},
	"delegate_to":        {belowPlay, true},
	"when":               {belowPlay | onInclude, true},
	"notify":             {onBlock | onTask, true},

	"collections": {sites: everywhere | onInclude},
	"debugger":    {sites: everywhere | onInclude},
	"name":        {sites: everywhere | onInclude},
	"vars":        {sites: everywhere | onInclude},

	"always": {sites: onBlock},
	"block":  {sites: onBlock},
	"rescue": {sites: onBlock},

	"action":       {sites: onTask | onInclude},
	"args":         {sites: onTask | onInclude},
	"async":        {sites: onTask},
	"changed_when": {sites: onTask},
	"delay":        {sites: onTask},
	"failed_when":  {sites: onTask},
	"listen":       {sites: onHandler},
	"local_action": {sites: onTask},
	"loop":         {sites: onTask | onInclude},
	"loop_control": {sites: onTask | onInclude},
	"poll":         {sites: onTask},
	"register":     {sites: onTask | onInclude},
	"retries":      {sites: onTask},
	"until":        {sites: onTask},

	"fact_path":           {sites: onPlay},
	"force_handlers":      {sites: onPlay},
	"gather_facts":        {sites: onPlay},
	"gather_subset":       {sites: onPlay},
	"gather_timeout":      {sites: onPlay},
	"handlers":            {sites: onPlay},
	"hosts":               {sites: onPlay},
	"max_fail_percentage": {sites: onPlay},
	"order":               {sites: onPlay},
	"post_tasks":          {sites: onPlay},
	"pre_tasks":           {sites: onPlay},
	"roles":               {sites: onPlay},
	"serial":              {sites: onPlay},
	"strategy":            {sites: onPlay},
	"tasks":               {sites: onPlay},
	"user":                {sites: onPlay}, // the old name of remote_user
	"validate_argspec":    {sites: onPlay},
	"vars_files":          {sites: onPlay},
	"vars_prompt":         {sites: onPlay},
}

// check refuses what is no keyword here, and values that can never be right.
func (l *Loader) check(m mapping, here site, isExempt func(key string) bool) error {
	if l.lenient() {
		return nil
	}
	for key, v := range m.All() {
		if isExempt != nil && isExempt(key) {
			continue
		}
		if keywords[key].sites&here == 0 {
			return m.unknownKeyword(key, here)
		}
		if err := checkValue(key, v); err != nil {
			return m.at(key).Wrap(err)
		}
	}
	_, err := m.vars()
	return err
}

func (m mapping) unknownKeyword(key string, here site) error {
	var known []string
	for name, k := range keywords {
		if k.sites&here != 0 {
			known = append(known, name)
		}
	}
	hint := spell.Suggest(key, known)
	switch {
	case here&onInclude != 0 && keywords[key].sites&onBlock != 0:
		hint = "to set it for the included tasks, put it under the include's apply option"
	case key == "sudo" || key == "sudo_user" || key == "su" || key == "su_user":
		hint = "use become and become_user"
	}
	return diag.WithHint(m.at(key).Errorf("%q is not a keyword of %s", key, here), hint)
}

var textKeywords = []string{"become_exe", "become_flags", "become_method", "become_user", "connection", "delegate_to", "name", "remote_user"}

// checkValue leaves most types to the task that reads a keyword, since one that is skipped never does.
func checkValue(key string, v any) error {
	_, isDict := v.(*value.Dict)
	_, isList := v.(*value.List)
	switch {
	case v == nil:
	case key == "debugger" && v != "never":
		return diag.WithHint(errors.New("the debugger keyword is not supported"), "remove it, or set it to never")
	case key == "tags" && !isText(v) && !isList:
		return diag.WithHint(fmt.Errorf("tags must be text or a list, not %s", describe(v)), "put it in quotes")
	case slices.Contains(textKeywords, key) && (isDict || isList):
		return fmt.Errorf("%s must be text, not %s", key, describe(v))
	case key == "hosts" || key == "collections" || key == "listen" || key == "tags":
		for _, item := range pyvalue.AsList(v) {
			if _, isNumber := item.(int); !isText(item) && (key != "tags" || item != nil && !isNumber) {
				return fmt.Errorf("each of %s must be text, not %s", key, describe(item))
			}
		}
	}
	return nil
}

// Setting is one keyword's definition, or one item of a list, with its place.
type Setting struct {
	Value any
	Place diag.Place
}

// Keywords holds every definition of each keyword that bears on a task, outermost first.
// Tasks share it, so it is never changed.
type Keywords map[string][]Setting

// with returns k and the keywords of m that are inherited.
func (k Keywords) with(m mapping) Keywords {
	return k.adding(m, func(name string) bool { return keywords[name].inherited })
}

// withOwn returns k and the keywords of m that no one inherits.
func (k Keywords) withOwn(m mapping) Keywords {
	return k.adding(m, func(name string) bool { return !keywords[name].inherited })
}

func (k Keywords) adding(m mapping, wanted func(name string) bool) Keywords {
	var more Keywords
	for name, v := range m.All() {
		if v == nil || !wanted(name) {
			continue
		}
		if more == nil {
			more = make(Keywords, len(k)+m.Len())
			maps.Copy(more, k)
		}
		more[name] = with(k[name], Setting{v, m.at(name)})
	}
	if more == nil {
		return k
	}
	return more
}

// Has reports whether a keyword is set at any level.
func (k Keywords) Has(name string) bool {
	return len(k[name]) > 0
}

// Definitions returns the items of every definition of a keyword that adds up, such as when.
func (k Keywords) Definitions(name string) []any {
	return each.Concat(k[name], func(setting Setting) []any { return pyvalue.AsList(setting.Value) })
}

// AsWritten returns each keyword's innermost definition, as data.
func (k Keywords) AsWritten() *value.Dict {
	written := value.NewDict(len(k))
	for _, name := range slices.Sorted(maps.Keys(k)) {
		written.Set(name, scope.AsWritten(k[name][len(k[name])-1].Value))
	}
	return written
}
