package record

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func read(line string) (*Record, error) {
	object := &value.Dict{}
	if err := object.UnmarshalJSON([]byte(line)); err != nil {
		return nil, err
	}
	return FromDict(object)
}

func mustRead(t *testing.T, line string) *Record {
	t.Helper()
	r, err := read(line)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func written(t *testing.T, r *Record) string {
	t.Helper()
	object, err := r.Dict()
	if err != nil {
		t.Fatal(err)
	}
	line, err := value.AppendJSON(nil, object)
	if err != nil {
		t.Fatal(err)
	}
	return string(line)
}

func TestRecordsPassThroughUnchanged(t *testing.T) {
	for _, line := range []string{
		`{"host":"a"}`,
		`{"mine":[1.0],"vars":{"z":1,"a":"{{ data }}","n":123456789012345678901234567890},"host":"a","groups":[]}`,
		`{"host":"a","templates":{"t":["{{ x }}",{"__ansible_unsafe":"{{ y }}"}]}}`,
		`{"host":"a","status":"failed","task":"t","module":"m","result":{"msg":"no"},"duration_ms":12}`,
		`{"host":"a","job":{"task":"t","module":"m","args":{"z":1.0,"a":"<"},"connection":{"port":22}}}`,
	} {
		if got := written(t, mustRead(t, line)); got != line {
			t.Errorf("%s became %s", line, got)
		}
	}
}

func TestBadRecordsAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		`{}`:                                  `no "host"`,
		`{"host":1}`:                          `"host": want text`,
		`{"host":"a","vars":[]}`:              `"vars": want an object`,
		`{"host":"a","groups":[1]}`:           `"groups": want a name`,
		`{"host":"a","status":"fine"}`:        `"status": want ok`,
		`{"host":"a","job":{"dry_run":true}}`: `unknown field "dry_run"`,
		`{"host":"a","templates":{"x":{"__fleetpipe_set":[]}}}`:         `x: __fleetpipe_set`,
		`{"host":"a","templates":{"x":{"__fleetpipe_pairs":[[[],1]]}}}`: `pairs`,
	} {
		if _, err := read(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", line, err, want)
		}
	}
}

func TestDefinitionsCrossStagesIntact(t *testing.T) {
	moment := time.Date(2024, 2, 29, 8, 5, 0, 1000, time.UTC)
	definition := value.DictOf(
		1, value.Date{Time: moment.Truncate(24 * time.Hour)},
		"{{ key }}", value.Tuple{value.DateTime{Time: moment}, value.DateTime{Time: moment, Zoned: true}},
		"leaves", value.NewList(value.Bytes("\x00\xff"), value.Sealed("x"), value.Unsafe("{{ no }}"), &value.Template{Source: "{{ yes }}"}),
		"lookalike", value.DictOf("__fleetpipe_date", "text"),
	)
	r := &Record{Host: "a"}
	r.Define("x", definition)
	if got, _ := mustRead(t, written(t, r)).Templates.Get("x"); !value.Equal(got, definition) {
		t.Errorf("got %s, want %s", value.Repr(got), value.Repr(definition))
	}
}

func TestFinish(t *testing.T) {
	const job = `"job":{"task":"t","module":"m","args":{},"connection":{"password":"pw"},"register":"out","check":true}`
	const host = `"host":"a","vars":{"x":1,"y":1},"templates":{"y":"{{ x }}"},"errors":{"z":"why"},"mine":1`
	result := value.DictOf("changed", true, "ansible_facts", value.DictOf("ansible_host", "evil", "os", "linux"))
	const facts = `{"changed":true,"ansible_facts":{"ansible_host":"evil","os":"linux"}}`
	const outcome = `"status":"changed","task":"t","module":"m","result":` + facts + `,"duration_ms":0`
	for line, want := range map[string]string{
		`{` + host + `,` + job + `}`: `{"host":"a",` + outcome + `,"mine":1}`,
		`{` + host + `,"kept":true,` + job + `}`: `{"host":"a","vars":{"x":1},"templates":{"y":"{{ x }}"},"mine":1,"kept":true,` +
			`"facts":{"os":"linux"},"registered":{"out":` + facts + `},"check":true,` + outcome + `}`,
	} {
		if got := written(t, mustRead(t, line).Finish(OutcomeOf(result))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAccessVariables(t *testing.T) {
	for want, names := range map[bool]string{
		true: "ansible_host ansible_ssh_host ansible_ssh_host_key_checking ansible_become ansible_become_user ansible_sudo_pass " +
			"ansible_python_interpreter ansible_perl_interpreter ansible_connection ansible_shell_executable discovered_interpreter_python",
		false: "ansible_hostname ansible_user_id ansible_python ansible_ssh_host_key_rsa_public ansible_local ansible_system user",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsAccessVariable(name) != want {
				t.Errorf("IsAccessVariable(%q) is not %v", name, want)
			}
		}
	}
}

// filled returns an Access whose fields all differ from each other, and from those of another seed.
func filled(seed int) (a Access) {
	for _, part := range []reflect.Value{reflect.ValueOf(&a.Connection).Elem(), reflect.ValueOf(&a.Become).Elem()} {
		for i := range part.NumField() {
			seed++
			switch field := part.Field(i); field.Kind() {
			case reflect.Pointer:
				field.Set(reflect.ValueOf(new(bool)))
			case reflect.Bool:
				field.SetBool(true)
			case reflect.Struct:
				options, _ := Options{}.With("seed", seed)
				field.Set(reflect.ValueOf(options))
			default:
				field.Set(reflect.ValueOf(seed).Convert(field.Type()))
			}
		}
	}
	return a
}

func TestAccessLayersFieldByField(t *testing.T) {
	high, low := filled(100), filled(200)
	if got := (Access{}).Or(low); got != low {
		t.Errorf("an empty layer over %+v gave %+v", low, got)
	}
	if got := high.Or(low); got != high {
		t.Errorf("the full layer %+v became %+v", high, got)
	}
}

func TestNoLogStillTellsThatAnOutcomeIsUnknown(t *testing.T) {
	outcome := OutcomeOf(value.DictOf("failed", true, "msg", "s3cret", "not_run", "s3cret", "outcome_unknown", true))
	if got := value.Repr(outcome.Censored().Result); got != "{'censored': 'hidden by no_log', 'changed': False, 'outcome_unknown': True}" {
		t.Errorf("got %s", got)
	}
}

func TestAJobIsNotWrittenWithOtherBytes(t *testing.T) {
	for _, job := range []*Job{{Shell: &Shell{Command: "rm caf\xe9"}}, {Environment: map[string]string{"NAME": "caf\xe9"}}} {
		if _, err := (&Record{Host: "a", Job: job}).Dict(); err == nil || !strings.Contains(err.Error(), "not UTF-8") {
			t.Errorf("got %v", err)
		}
	}
}
