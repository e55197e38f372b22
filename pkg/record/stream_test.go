package record_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestRecordsThatShareTemplatesKeepTheirOwn(t *testing.T) {
	lines := []string{
		`{"host":"a","templates":{"x":"{{ a }}","y":"{{ b }}"}}`,
		`{"host":"b","templates":{"y":"{{ a }}","x":{"__ansible_unsafe":"{{ b }}"},"z":""}}`,
		`{"host":"c","templates":{"x":"{{ c }}","y":"{{ b }}","z":"plain"}}`,
	}
	var records []*record.Record
	for r, err := range record.NewReader(strings.NewReader(strings.Join(lines, "\n")), "").All() {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, r)
	}
	for i, want := range lines {
		if got, err := records[i].MarshalJSON(); string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	if value.Field[any](records[0].Templates, "y") != value.Field[any](records[2].Templates, "y") {
		t.Error("a and c each hold a copy of one template")
	}
}

func TestReaderAndWriter(t *testing.T) {
	const a, b = `{"mine":[1.0,NaN],"host":"a"}` + "\n", `{"host":"b"}` + "\n"
	for in, want := range map[string]string{
		"":                                      "",
		a + b:                                   a + b,
		"\ufeff{\r\n \"host\": \"b\"\r\n} " + a: b + a,
		a + "\nb\n" + b:                         a + "f:3: this line is not a JSON object",
		a + `{"host":`:                          a + "f:2: the input is cut off in the middle of this record",
		`{"host":1}` + b:                        `f:1: field "host": want text, found int`,
	} {
		var got strings.Builder
		writer := record.NewWriter(&got)
		for r, err := range record.NewReader(strings.NewReader(in), "f").All() {
			if err == nil {
				err = writer.Write(r)
			}
			if err != nil {
				got.WriteString(err.Error())
			}
		}
		if got.String() != want {
			t.Errorf("%q: got %q, want %q", in, &got, want)
		}
	}
}

func TestEncodingJSONGivesTheWireForm(t *testing.T) {
	const wire = `[{"z":1.0,"host":"a","templates":{"d":{"__fleetpipe_date":"2024-02-29"}},"vars":{"n":12345678901234567890123}},` +
		`{"host":"b","status":"failed","result":{"msg":"\udcff"},"duration_ms":7,"ignored":true}]`
	var records []record.Record
	if err := json.Unmarshal([]byte(wire), &records); err != nil || records[1].Status != record.Failed {
		t.Fatalf("read %v, %v", records, err)
	}
	if again, err := json.Marshal(records); string(again) != wire {
		t.Errorf("wrote %s, %v", again, err)
	}
	for _, bad := range []string{`{}`, `[]`, `{"host":"c","job":{"novel":1}}`} {
		if err := json.Unmarshal([]byte(bad), &records[0]); err == nil || records[0].Host != "a" {
			t.Errorf("%s: got %v, and the host %s", bad, err, records[0].Host)
		}
	}
}
