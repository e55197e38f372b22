package value

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

func mustParse(t testing.TB, text string) any {
	t.Helper()
	v, err := ParseJSON(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func mustWrite(t testing.TB, style JSONStyle, v any) string {
	t.Helper()
	text, err := style.Append(nil, v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(9); {
	case kind == 0:
		return []any{nil, true, false, 1.0, math.Inf(-1), 1e16, 1e-5, math.Copysign(0, -1)}[r.IntN(8)]
	case kind == 1:
		return r.IntN(2000) - 1000
	case kind == 2:
		return Int(new(big.Int).Lsh(big.NewInt(r.Int64()), uint(r.IntN(80))))
	case kind == 3:
		return r.NormFloat64() * math.Pow(10, float64(r.IntN(50)-25))
	case kind < 7 || depth == 0:
		return randomText(r)
	case kind == 7:
		list := NewList()
		for range r.IntN(4) {
			list.Items = append(list.Items, randomValue(r, depth-1))
		}
		return list
	}
	dict := &Dict{}
	for range r.IntN(2 * scanLimit) {
		dict.Set(randomText(r), randomValue(r, depth-1))
	}
	return dict
}

func randomText(r *rand.Rand) string {
	pieces := []string{"a", "Z", " ", "'", `"`, `\`, "/", "\n", "\t", "\x00", "\x7f", "é", "\u00a0", "\u2028", "😀", "\xff", "{{"}
	var text strings.Builder
	for range r.IntN(5) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func TestAgreesWithPython(t *testing.T) {
	const script = `
import json, sys
for line in sys.stdin.buffer:
    v = json.loads(line)
    sys.stdout.buffer.write((repr(v) + "\0" + json.dumps(v, indent=2) + "\0").encode())
`
	random := rand.New(rand.NewPCG(1, 2))
	var input strings.Builder
	var values []any
	for range 500 {
		v := randomValue(random, 2)
		values = append(values, v)
		text := mustWrite(t, JSONStyle{}, v)
		if back := mustParse(t, text); Repr(back) != Repr(v) || !Equal(back, v) {
			t.Fatalf("%s came back as %s", Repr(v), Repr(back))
		}
		input.WriteString(text + "\n")
	}
	python := exec.Command("python3", "-c", script)
	python.Stdin = strings.NewReader(input.String())
	out, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	answers := strings.Split(string(out), "\x00")
	for i, v := range values {
		if got := Repr(v); got != answers[2*i] {
			t.Errorf("Repr gave %s, Python %s", got, answers[2*i])
		}
		if got := mustWrite(t, JSONStyle{Multiline: true, Indent: "  ", KeySeparator: ": ", ASCII: true}, v); got != answers[2*i+1] {
			t.Errorf("Append gave %s, Python %s", got, answers[2*i+1])
		}
	}
}

func TestBadJSON(t *testing.T) {
	for text, want := range map[string]JSONError{
		"":                        {Line: 1, CutOff: true},
		`{"a": [1,`:               {Line: 1, CutOff: true},
		`{"a": "b`:                {Line: 1, CutOff: true},
		"{\n\"a\": 1,\n}":         {Line: 3},
		"[1 2]":                   {Line: 1},
		"01":                      {Line: 1},
		"[1.]":                    {Line: 1},
		"\"a\nb\"":                {Line: 1},
		`["\x"]`:                  {Line: 1},
		`["\ud800"]`:              {Line: 1},
		strings.Repeat("[", 5000): {Line: 1},
	} {
		var got *JSONError
		if _, err := ParseJSON(text); !errors.As(err, &got) || got.Line != want.Line || got.CutOff != want.CutOff {
			t.Errorf("%.20q gave %+v, want %+v", text, got, want)
		}
	}
}

func TestPlainForms(t *testing.T) {
	moment := time.Date(2024, 2, 29, 8, 5, 0, 1000, time.FixedZone("", -3600))
	v := DictOf(10, Tuple{Bytes("b")}, 9, Date{moment}, true, DateTime{moment, true}, 1.5, Sealed("x"))
	wantJSON := `{"true":"2024-02-29T08:05:00.000001-01:00","1.5":{"__ansible_vault":"x"},"9":"2024-02-29","10":["b"]}`
	if got := mustWrite(t, JSONStyle{SortKeys: true}, v); got != wantJSON {
		t.Errorf("got %s, want %s", got, wantJSON)
	}
	wantRepr := `{10: (b'b',), 9: datetime.date(2024, 2, 29), True: datetime.datetime(2024, 2, 29, 8, 5, 0, 1, ` +
		`tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=82800))), 1.5: 'x'}`
	if got := Repr(v); got != wantRepr {
		t.Errorf("got %s, want %s", got, wantRepr)
	}
}

func TestListInsideItself(t *testing.T) {
	list := NewList(1)
	list.Items = append(list.Items, list)
	if got := Repr(list); got != "[1, [...]]" {
		t.Errorf("Repr gave %s", got)
	}
	if _, err := AppendJSON(nil, list); err == nil {
		t.Error("AppendJSON gave no error")
	}
}

func TestKeysAreEqualAsInPython(t *testing.T) {
	dict := DictOf(1, "int", "1", "text", 1.0, "float", true, "bool", Tuple{1, "a"}, "x", Tuple{1.0, "a"}, "tuple", nil, "none")
	if got, want := Repr(dict), `{1: 'bool', '1': 'text', (1, 'a'): 'tuple', None: 'none'}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if Equal(1<<53+1, float64(1<<53)) || !Equal(true, 1.0) || Equal(NewList(), Tuple{}) {
		t.Error("Equal differs from Python's ==")
	}
}

func TestDictKeepsOrderThroughChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	dict, order, model := &Dict{}, []string{}, map[string]any{}
	for step := range 2000 {
		name := fmt.Sprint(random.IntN(3 * scanLimit))
		if random.IntN(3) == 0 {
			dict.Delete(name)
			delete(model, name)
			order = slices.DeleteFunc(order, func(other string) bool { return other == name })
		} else {
			if model[name] == nil {
				order = append(order, name)
			}
			dict.Set(name, step)
			model[name] = step
		}
		dict = dict.Clone()
		for _, name := range order {
			if got, _ := dict.Get(name); got != model[name] || !slices.Equal(dict.Names(), order) {
				t.Fatalf("step %d: got %s, want %v in the order %v", step, Repr(dict), model, order)
			}
		}
	}
}

func TestDictKeepsTheTypesOfKeysThroughChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	dict, order := &Dict{}, []any{}
	for step := range 2000 {
		n := random.IntN(2 * scanLimit)
		key := []any{n, fmt.Sprint("k", n), nil}[random.IntN(3)]
		switch at := slices.Index(order, key); {
		case at < 0 && step%2 == 0:
			dict.Store(key, step)
			order = append(order, key)
		case at < 0:
			dict.Update(DictOf(key, step))
			order = append(order, key)
		case step%2 == 0:
			dict.Remove(key)
			order = slices.Delete(order, at, at+1)
		default:
			dict = dict.Filter(func(name string, _ any) bool { return name != keyName(key) })
			order = slices.Delete(order, at, at+1)
		}
		var got []any
		for key := range dict.Clone().Pairs() {
			got = append(got, key)
		}
		if !slices.Equal(got, order) {
			t.Fatalf("step %d: got the keys %#v, want %#v", step, got, order)
		}
	}
	if texts := dict.Filter(func(name string, _ any) bool { return name[0] == 'k' }); dict.HasOnlyTextKeys() || !texts.HasOnlyTextKeys() {
		t.Errorf("HasOnlyTextKeys is wrong for %s or for %s", Repr(dict), Repr(texts))
	}
}

func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2.0,"\u00e9\ud83d\ude00\udcff"]}`, "-0e1", `"\`, "[[", "123456789012345678901234567890"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := ParseJSON(text); err == nil {
			once := mustWrite(t, JSONStyle{}, v)
			if twice := mustWrite(t, JSONStyle{}, mustParse(t, once)); once != twice {
				t.Errorf("%s became %s", once, twice)
			}
		}
	})
}

func BenchmarkJSON(b *testing.B) {
	dict := &Dict{}
	for i := range 100 {
		dict.Set(fmt.Sprint("some_variable_", i), []any{i, "/etc/some/path.conf", NewList("a", "b"), DictOf("soft", 1024)}[i%4])
	}
	text := mustWrite(b, JSONStyle{}, dict)
	b.Run("read", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			mustParse(b, text)
		}
	})
	b.Run("write", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		var buffer []byte
		for b.Loop() {
			buffer, _ = AppendJSON(buffer[:0], dict)
		}
	})
}
