package inventory

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

func Example() {
	inv, err := Load(Options{Sources: []string{"-"}, Stdin: strings.NewReader("[web]\nw[1:2] port=80\n")})
	if err != nil {
		panic(err)
	}
	records, _ := inv.Records()
	for r := range records {
		fmt.Println(r.Host, r.Groups, value.Repr(r.Vars))
	}
	// Output:
	// w1 [web] {'port': 80}
	// w2 [web] {'port': 80}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// randomInventory has every kind of value, and many that hide others.
func randomInventory(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	vars := func() string {
		var pairs []string
		for range random.IntN(5) {
			pairs = append(pairs, pick("a", "b", "c", "é", "groups", "7")+": "+
				pick("1", "1.0", `"x\ny"`, "'{{ t }}'", "!unsafe '{{ u }}'", "!vault v", "2024-01-02", "[]", "{k: [1]}", "{1: '{{ t }}', j: !unsafe u}"))
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	}
	var text strings.Builder
	for _, group := range []string{"all", "hostvars", "Web", "db"} {
		fmt.Fprintf(&text, "%s:\n  vars: %s\n  hosts:\n", group, vars())
		for range random.IntN(4) {
			fmt.Fprintf(&text, "    h%d: %s\n", random.IntN(6), vars())
		}
	}
	return text.String()
}

func TestFastWritersAgreeWithPlainEncoding(t *testing.T) {
	t.Setenv("FLEETPIPE_CACHE_DIR", t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 100 {
		t.Setenv("ANSIBLE_HASH_BEHAVIOUR", []string{"replace", "merge"}[round%2])
		text := randomInventory(random)
		source := []byte(text)
		if round%25 == 0 {
			source = must(vault.Encrypt(source, []byte("pw"), ""))
		}
		inv := must(Load(Options{
			Sources: []string{"-"}, Stdin: bytes.NewReader(source), Keys: vault.KeyringOf("pw"),
			Config: must(ansiblecfg.Load(ansiblecfg.Options{NoFile: true})),
		}))
		var got bytes.Buffer
		var want []byte
		for r := range must(inv.Records()) {
			want = append(must(value.AppendJSON(want, must(r.Dict()))), '\n')
		}
		want = append(must(listStyle.Append(want, must(inv.List()))), '\n')
		if err := inv.WriteRecords(&got); err != nil {
			t.Fatal(err)
		}
		if err := inv.WriteList(&got); err != nil || got.String() != string(want) {
			t.Fatalf("%v for\n%s\ngot\n%s\nwant\n%s", err, text, &got, want)
		}
	}
}

func TestOutputOfManyChunksIsWhole(t *testing.T) {
	t.Setenv("FLEETPIPE_CACHE_DIR", t.TempDir())
	load := func(source io.Reader) *Inventory { return must(Load(Options{Sources: []string{"-"}, Stdin: source})) }
	inv := load(strings.NewReader("h[0000:2999] a=1\n[all:vars]\nb=['shared', 'list']\n"))
	want := must(listStyle.Append(nil, must(inv.List())))
	for form, write := range map[string]func(io.Writer) error{"JSON": inv.WriteList, "YAML": inv.WriteListYAML} {
		var text bytes.Buffer
		if err := write(&text); err != nil || text.Len() < chunkSize {
			t.Fatalf("%s: %d bytes, %v", form, text.Len(), err)
		}
		if got := must(listStyle.Append(nil, must(load(&text).List()))); !bytes.Equal(got, want) {
			t.Errorf("%s does not read back as the same inventory", form)
		}
	}
}

func TestAGraphThatDoublesAtEachLevelIsRefused(t *testing.T) {
	var text strings.Builder
	for level := range 60 {
		fmt.Fprintf(&text, "[a%d:children]\na%d\nb%[2]d\n[b%[1]d:children]\na%[2]d\nb%[2]d\n", level, level+1)
	}
	inv := must(Load(Options{Sources: []string{"-"}, Stdin: strings.NewReader(text.String() + "[a60]\n[b60]\n")}))
	if err := inv.WriteGraph(io.Discard, "all", false); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

// writeFleet makes an inventory in which each host has about 100 variables, most of them inherited.
func writeFleet(b *testing.B, hosts, groups int) string {
	b.Helper()
	var text bytes.Buffer
	text.WriteString("[all:vars]\n")
	for i := range 90 {
		fmt.Fprintf(&text, "common_%d=%s\n", i, []string{"30", "/etc/app.conf", "['a', 'b']", "{{ org }}-{{ role }}"}[i%4])
	}
	for group := range groups {
		fmt.Fprintf(&text, "[g%d:vars]\nrole=r%[1]d\ncommon_1=%[1]d\n[g%[1]d]\n", group)
		for host := group; host < hosts; host += groups {
			fmt.Fprintf(&text, "h%d.example.invalid node=%[1]d rack=r%d\n", host, host%42)
		}
	}
	path := b.TempDir() + "/hosts.ini"
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func BenchmarkWrite(b *testing.B) {
	for _, size := range [][2]int{{1000, 60}, {10_000, 60}, {100_000, 60}, {10_000, 5000}} {
		path := writeFleet(b, size[0], size[1])
		for form, write := range map[string]func(*Inventory, io.Writer) error{"list": (*Inventory).WriteList, "records": (*Inventory).WriteRecords} {
			b.Run(fmt.Sprintf("%s/hosts=%d/groups=%d", form, size[0], size[1]), func(b *testing.B) {
				for b.Loop() {
					if err := write(must(Load(Options{Sources: []string{path}})), io.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
