package access

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Variables reads the variables of the host that a job runs on.
type Variables struct {
	// Lookup returns the value of the last of names that is defined.
	Lookup func(names ...string) (v any, defined bool, err error)
	// Filled, if set, is told of each field that got a value, and of the names that it may have come from.
	Filled func(field any, names []string)
}

// Apply puts the variables over the keywords and flags in a job's Access. It refuses a way in that we lack.
func (v Variables) Apply(job *record.Job) error {
	c := &job.Connection
	if err := v.read(connectionOptions(c)); err != nil {
		return err
	}
	t, err := TypeOf(Resolve(job, Runner{}).Connection)
	if err != nil {
		return err
	}
	if c.Type != "" { // otherwise the runner's flags may still choose
		c.Type = t.Name
	}
	if t.options != nil {
		err = v.read(t.options(c))
	}
	if err := cmp.Or(err, v.check(t.limits), v.read(becomeOptions(&job.Become))); err != nil {
		return err
	}
	// Without become, a password that is locked in a vault must not stop the task.
	as := Resolve(job, Runner{}).Become
	if err := v.read(methodOptions(&job.Become, as.Method)); err != nil && IsEnabled(as) {
		return err
	}
	return nil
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

func (v Variables) check(limits []limit) error {
	for _, l := range limits {
		text, err := v.Text(l.name)
		if err != nil {
			return err
		}
		if text != "" && !slices.Contains(l.accepted, path.Base(text)) {
			return fmt.Errorf("%s=%s is not supported", l.name, text)
		}
	}
	return nil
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
	switch v.(type) {
	case *value.Dict, *value.List, value.Tuple:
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

// IsVariable reports whether a variable of this name steers access, so that no host may report it as a fact.
func IsVariable(name string) bool {
	return record.IsAccessVariable(name) ||
		slices.ContainsFunc(methods, func(m Method) bool { return strings.HasPrefix(name, "ansible_"+m.Name+"_") })
}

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
