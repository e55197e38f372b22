package value

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzSeriesReadsAsEachAlone(f *testing.F) {
	f.Add(`{"v":{"a":1,"b":[1]}}` + "\n" + `{"v":{"a":12,"b":[1]}}` + "\n" + `{"v":{"b":[1],"c":{},"a":12}}`)
	f.Add(`{"v":{"a":1,"a":2}}` + "\n" + `{"v":{}}` + "\n" + `{"v":{"a":1` + "\n" + `{"v":{"a":1 ,"b":2},"v":{"a":1}}`)
	const eight = `{"v":{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8`
	f.Add(eight + "}}\n" + eight + `,"own":9}}` + "\n" + eight + `,"b":0}}` + "\n" + eight + "}}\n" + eight + `,"own":10}}`)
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

func TestObjectsOfASeriesChangeApart(t *testing.T) {
	var series JSONSeries
	read := func() *Dict {
		members := &Dict{}
		for i := range 40 {
			members.Set(fmt.Sprint("k", i), i)
		}
		text, _ := AppendJSON(nil, DictOf("vars", members))
		object, _, err := series.ParsePrefix(string(text))
		if err != nil {
			t.Fatal(err)
		}
		return Field[*Dict](object.(*Dict), "vars")
	}
	untouched, changed := read(), read()
	for i := 40; i < 80; i++ {
		changed.Set(fmt.Sprint("k", i), i)
	}
	changed.Delete("k50")
	clone := changed.Clone()
	changed.Delete("k3")
	for i := range 80 {
		for dict, has := range map[*Dict]bool{untouched: i < 40, clone: i != 50, changed: i != 50 && i != 3} {
			if v, found := dict.Get(fmt.Sprint("k", i)); found != has || found && v != i {
				t.Errorf("k%d of %d entries: got %v, %t", i, dict.Len(), v, found)
			}
		}
	}
}
