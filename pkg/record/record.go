// Package record defines the JSON Lines that the fleetpipe programs pass to each other.
//
// There is one record type, because a kept record is a host, a job and a result in turn.
// Every line stands alone, fields keep their order, and unknown fields pass through.
//
// A [Reader] and a [Writer] handle a stream, and encoding/json gives the same form for one record.
// A stage written in Go looks like this:
//
//	out := record.NewWriter(os.Stdout)
//	for r, err := range record.NewReader(os.Stdin, "stdin").All() {
//		if err == nil {
//			r.Define("rack", rackOf(r.Host))
//			err = out.Write(r)
//		}
//		if err != nil {
//			log.Fatal(err)
//		}
//	}
package record

import (
	"iter"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Record is one line of a stream. A nil dict or slice is a field that is absent.
type Record struct {
	Host   string
	Groups []string
	// Vars holds finished values. They are data, whatever they contain.
	Vars *value.Dict
	// Templates holds the definitions that need rendering or that plain JSON can't carry.
	Templates  *value.Dict
	Errors     *value.Dict
	Secret     []string
	Facts      *value.Dict // named as the module named them
	Registered *value.Dict
	// Source says how to load the inventory again, and what later stages added. Pass it on as it is.
	Source  *value.Dict
	Partial bool
	Kept    bool // the host's fields travel on with the job and its result
	Check   bool // an earlier stage ran in check mode, so later ones do

	Job *Job

	Play   string
	Task   string
	Module string
	Outcome
	Details

	// Extra holds the fields that this package does not know. It also has a copy of each of the
	// Details, for programs that read or change them there.
	Extra *value.Dict

	order  []string    // the fields as they were read
	copied *value.Dict // the details as they were copied into Extra
}

// Of returns records that are at hand as the sequence that packages vars and play read.
func Of(records ...*Record) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// Define puts a variable's definition where it belongs: in Vars if it is plain, in Templates
// if it needs rendering, and in both if it is finished but has parts that JSON can't carry.
func (r *Record) Define(name string, definition any) {
	if r.Vars == nil {
		r.Vars = &value.Dict{}
	}
	if IsPlain(definition) {
		r.Vars.Set(name, definition)
		r.Templates.Delete(name)
		return
	}
	if r.Templates == nil {
		r.Templates = &value.Dict{}
	}
	r.Templates.Set(name, definition)
	if value.NeedsRendering(definition) {
		r.Vars.Delete(name)
	} else {
		r.Vars.Set(name, definition)
	}
}

// DropRendered forgets what the templates gave, so that nothing goes stale when their inputs change.
func (r *Record) DropRendered() {
	r.Errors = nil
	if r.Vars == nil || r.Templates.Len() == 0 {
		return
	}
	r.Vars = r.Vars.Filter(func(name string, _ any) bool {
		definition, _ := r.Templates.Get(name)
		return !value.NeedsRendering(definition)
	})
}
