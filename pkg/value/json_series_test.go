package value

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzSeriesReadsAsEachAlone(f *testing.F) {
	f.Add(`{"v":{"a":1,"b":[1]}}` + "\n" + `{"v":{"a":12,"b":[1]}}` + "\n" + `{"v":{"b":[1],"c":{},"a":12}}`)
	f.Add(`{"v":{"a":1,"a":2}}` + "\n" + `{"v":{}}` + "\n" + `{"v":{"a":1` + "\n" + `{"v":{"a":1 ,"b":2},"v":{"a":1}}`)
	f.Fuzz(func(t *testing.T, lines string) {
		var series JSONSeries
		for line := range strings.Lines(lines) {
			got, rest, err := series.ParsePrefix(line)
			want, wantRest, wantErr := ParseJSONPrefix(line)
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && (Repr(got) != Repr(want) || rest != wantRest) {
				t.Fatalf("%q gave %s, %v; want %s, %v", line, Repr(got), err, Repr(want), wantErr)
			}
			if outer, ok := got.(*Dict); ok {
				if inner := Field[*Dict](outer, "v"); inner != nil {
					inner.Set("a", "changed by the caller")
				}
			}
		}
	})
}
