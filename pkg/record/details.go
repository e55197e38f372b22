package record

import (
	"slices"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Details are the fields that a run adds to a result. A record that is no result has none.
type Details struct {
	// Delegate is the host that the task ran on, if that is not the record's own.
	Delegate string
	// At is the file and line of a failure, and Hint a likely fix for it.
	At, Hint string
	// Ignored says that ignore_errors or ignore_unreachable covers the failure.
	Ignored bool
	// Rescued says that a rescue section takes the failure.
	Rescued bool
	// Item is set in the record of one item of a loop, which the recap does not count.
	Item *Item
	// Started is when the work began.
	Started time.Time
	// Handler says that the task is a handler.
	Handler bool
	// HidesDiff says that the result holds a diff that the run did not ask for, and so did not show.
	HidesDiff bool
}

// Item is one item of a loop.
type Item struct {
	Value any
	Label any // what loop_control shows in its place, or nil
}

var detailNames = []string{"delegate", "at", "hint", "ignored", "rescued", "handler", "hides_diff", "item", "label", "started_at"}

// timeLayout is RFC 3339, with a fixed width so that times sort as text.
const timeLayout = "2006-01-02T15:04:05.000Z07:00"

// HasFailed reports whether r is a result after which its host is given no more work.
func (r *Record) HasFailed() bool {
	return r.Status.IsFailure() && !r.Ignored && !r.Rescued && r.Item == nil
}

// SetDetails replaces r's details, and any fields of the same names that came from its host record.
// Unlike an assignment, it also updates the copies in Extra.
func (r *Record) SetDetails(d Details) {
	r.Details, r.copied = d, d.fields()
	r.Extra = withDetails(r.Extra, r.copied)
}

// readDetails takes a result's details from the fields that were read. One of another type means nothing.
func (r *Record) readDetails() {
	r.Details = Details{
		Delegate:  value.Field[string](r.Extra, "delegate"),
		At:        value.Field[string](r.Extra, "at"),
		Hint:      value.Field[string](r.Extra, "hint"),
		Ignored:   value.Field[bool](r.Extra, "ignored"),
		Rescued:   value.Field[bool](r.Extra, "rescued"),
		Handler:   value.Field[bool](r.Extra, "handler"),
		HidesDiff: value.Field[bool](r.Extra, "hides_diff"),
	}
	r.Started, _ = time.Parse(time.RFC3339, value.Field[string](r.Extra, "started_at"))
	if item, inLoop := r.Extra.Get("item"); inLoop {
		r.Item = &Item{Value: item, Label: value.Field[any](r.Extra, "label")}
	}
	r.copied = r.Details.fields()
}

// extraFields returns Extra as it is written: with the details in place of their copies, if they were changed.
func (r *Record) extraFields() *value.Dict {
	details := r.Details.fields()
	if details.Len()+r.copied.Len() == 0 || r.copied != nil && value.Equal(details, r.copied) {
		return r.Extra
	}
	return withDetails(r.Extra, details)
}

func (d Details) fields() *value.Dict {
	fields := &value.Dict{}
	for i, v := range []any{d.Delegate, d.At, d.Hint, d.Ignored, d.Rescued, d.Handler, d.HidesDiff} {
		if value.Truthy(v) {
			fields.Set(detailNames[i], v)
		}
	}
	if d.Item != nil {
		fields.Set("item", d.Item.Value)
		if d.Item.Label != nil {
			fields.Set("label", d.Item.Label)
		}
	}
	if !d.Started.IsZero() {
		fields.Set("started_at", d.Started.UTC().Format(timeLayout))
	}
	return fields
}

func withDetails(extra, details *value.Dict) *value.Dict {
	fields := extra.Filter(func(name string, _ any) bool { return !slices.Contains(detailNames, name) })
	fields.Update(details)
	return fields
}
