package access

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Variables reads the variables of the host that a job runs on.
type Variables struct {
	// Lookup returns the value of the last of names that is defined.
	Lookup func(names ...string) (v any, defined bool, err error)
	// Filled, if set, is told of each field that got a value, and of the names that it may have come from.
	// A field is a pointer or a [Masker].
	Filled func(field any, names []string)
	// Config gives the settings of the job's connection type, which are added to its Defaults. It may be nil.
	Config *ansiblecfg.Config
	// FindPlugin may be nil, which leaves only our own rows.
	FindPlugin FindPlugin
}

// Masker is a field whose value can be hidden.
type Masker interface{ Mask(mask string) }

// Apply puts the variables over the keywords and flags in a job's Access. It refuses an unsupported connection type.
func (v Variables) Apply(job *record.Job) error {
	if err := v.applyConnection(job); err != nil {
		return err
	}
	if err := v.read(becomeOptions(&job.Become)); err != nil {
		return err
	}
	if chosen := job.Or(job.Defaults).Become; IsEnabled(chosen) {
		if err := v.applyBecomePlugin(&job.Become, chosen); err != nil {
			return err
		}
	}
	a := Resolve(job, Runner{})
	method, _ := MethodOf(a.Become) // the runner refuses one that we lack, if its flags turn become on
	// Without become, a password that is locked in a vault must not stop the task.
	if err := v.read(method.options(&job.Become)); err != nil && IsEnabled(a.Become) {
		return err
	}
	return Check(a.Connection)
}

func (v Variables) applyConnection(job *record.Job) error {
	c := &job.Connection
	if err := v.read(connectionOptions(c)); err != nil {
		return err
	}
	chosen := job.Or(job.Defaults).Connection
	t, err := TypeOf(chosen)
	p, err := v.findPlugin("connection", cmp.Or(chosen.Type, t.Name), err)
	if err != nil {
		return err
	}
	if p.File != "" {
		c.Type, c.Plugin = p.Name, p.File
		return v.read(slices.Concat(loginOptions(c), pluginOptions(c), p.options(&c.Options)))
	}
	if c.Type != "" { // otherwise the runner's flags may still choose
		c.Type = t.Name
	}
	if t.logsIn {
		err = v.read(loginOptions(c))
	}
	var own record.Access
	notSecret := slices.DeleteFunc(t.options(&own.Connection), func(o option) bool { return o.isSecret })
	err = cmp.Or(err, v.read(t.options(c)), configure(notSecret, v.Config))
	job.Defaults = own.Or(job.Defaults)
	return err
}

// Text returns one variable as text, or "" if it is not set.
func (v Variables) Text(name string) (text string, err error) {
	err = v.read([]option{{field: &text, vars: name}})
	return text, err
}

// Address returns the host's address, or "" if no variable gives one.
func (v Variables) Address() string {
	address, _ := v.Text(addressVariables) // Apply reports an error
	return address
}

// read fills in the fields whose variables are set. It goes on after an error, and returns the first.
func (v Variables) read(options []option) (first error) {
	for _, o := range options {
		names := strings.Fields(o.vars)
		found, _, err := v.Lookup(names...)
		if err == nil && found != nil {
			err = assign(o.field, found)
			if v.Filled != nil {
				v.Filled(o.field, names)
			}
		}
		if err != nil && first == nil {
			first = fmt.Errorf("%s: %w", names[0], err)
		}
	}
	return first
}

func assign(field, v any) error {
	if e, isEntry := field.(entry); isEntry {
		return e.assign(v)
	}
	if pyvalue.IsContainer(v) {
		return fmt.Errorf("must be a single value, not a %s", value.TypeName(v))
	}
	text := value.Str(v)
	switch field := field.(type) {
	case *string:
		*field = text
	case *int:
		number, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
		if err != nil {
			return fmt.Errorf("must be a whole number up to %d", math.MaxUint16)
		}
		*field = int(number)
	case *float64:
		seconds, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(seconds >= 0 && seconds <= math.MaxInt32) {
			return errors.New("must be a number of seconds")
		}
		*field = seconds
	case **bool:
		yes, ok := boolean.Parse(v)
		if !ok {
			return errors.New("must be true or false")
		}
		*field = &yes
	}
	return nil
}

func (e entry) assign(v any) error {
	_, isMapping := v.(*value.Dict)
	_, isList := value.Items(v)
	switch {
	case e.kind == asGiven, e.kind == asMapping && isMapping, e.kind == asList && isList:
		return e.set(v)
	case e.kind == asFlag && v == "":
		return nil
	case e.kind == asFlag:
		var isOn *bool
		if err := assign(&isOn, v); err != nil {
			return err
		}
		return e.set(*isOn)
	}
	var written string
	if err := assign(&written, v); err != nil {
		return err
	}
	if e.kind != asList {
		return e.set(written)
	}
	return e.set(value.ListOf(each.Map(strings.Split(written, ","), strings.TrimSpace)))
}

// IsVariable reports whether a variable of this name steers access, so that no host may report it as a fact.
func IsVariable(name string) bool {
	return record.IsAccessVariable(name) || variableNames()[name]
}

// variableNames has whole names, since some that start alike are facts, such as the interface ansible_docker_gwbridge.
var variableNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, o := range allOptions(&record.Access{}) {
		for name := range strings.FieldsSeq(o.vars) {
			names[name] = true
		}
	}
	return names
})

// Keywords reads a task's keywords.
type Keywords interface {
	Text(name string) string
	Int(name string, fallback int) int
	OptionalBool(name string) *bool
}

// OfKeywords returns what a task's keywords say.
func OfKeywords(k Keywords) record.Access {
	return record.Access{
		Connection: record.Connection{Type: k.Text("connection"), User: k.Text("remote_user"), Port: k.Int("port", 0)},
		Become: record.Become{
			Enabled: k.OptionalBool("become"), Method: k.Text("become_method"), User: k.Text("become_user"),
			Exe: k.Text("become_exe"), Flags: k.Text("become_flags"),
		},
	}
}

// IgnoredFacts returns a warning for each of the facts that cannot become a variable, since it would steer a connection.
func IgnoredFacts(facts *value.Dict) (warnings []string) {
	for _, name := range facts.Names() {
		if IsVariable(name) && !strings.HasPrefix(name, "discovered_interpreter_") {
			warnings = append(warnings, "ignored the fact "+name+", since it is a connection variable")
		}
	}
	return warnings
}
