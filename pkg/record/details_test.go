package record

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestDetailsAreTypedAndStayInExtra(t *testing.T) {
	const start = `{"host":"a","status":"failed","duration_ms":0,`
	const line = start + `"at":"f:1","mine":1,"ignored":true,"item":null,"label":"x"}`
	r := mustRead(t, line)
	if r.At != "f:1" || !r.Ignored || r.Rescued || r.Item == nil || r.Item.Label != "x" || !value.Field[bool](r.Extra, "ignored") {
		t.Fatalf("read %+v, with %s", r.Details, value.Repr(r.Extra))
	}
	for want, change := range map[string]func(r *Record){
		line: func(*Record) {},
		start + `"at":"f:1","mine":1,"item":null,"label":"x"}`:             func(r *Record) { r.Extra.Delete("ignored") },
		start + `"at":"f:1","mine":1,"ignored":true,"item":2,"label":"x"}`: func(r *Record) { r.Item.Value = 2 },
		start + `"mine":1,"rescued":true}`:                                 func(r *Record) { r.Details = Details{Rescued: true} },
		start + `"mine":1,"hint":"h"}`:                                     func(r *Record) { r.SetDetails(Details{Hint: "h"}) },
	} {
		r := mustRead(t, line)
		change(r)
		if got := written(t, r); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAHostsOwnFieldsAreNoDetails(t *testing.T) {
	const line = `{"host":"a","ignored":true,"item":"rack","at":7,"mine":1,"job":{"task":"t","module":"m","args":{},"connection":{}}}`
	r := mustRead(t, line)
	if got := written(t, r); r.Details != (Details{}) || got != line {
		t.Errorf("read %+v, wrote %s", r.Details, got)
	}
	if got := value.Repr(r.Finish(Failure("no")).Extra); got != "{'mine': 1}" {
		t.Errorf("the result has %s", got)
	}
}
