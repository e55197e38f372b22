package template_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

var errBroken = errors.New("the plugin's file does not load")

// answering are plugins that give their own text as the filter upper, the test odd and the lookup env.
type answering string

func (a answering) Find(kind jinja.PluginKind, name string) (*jinja.Function, error) {
	switch string(kind) + " " + name {
	case "filter upper", "test odd", "lookup env":
		return &jinja.Function{Rest: true, Run: func(*jinja.Call, any) (any, error) { return string(a), nil }}, nil
	case "filter lower":
		return nil, errBroken
	}
	return nil, nil
}

func TestPluginsOutrankBuiltIns(t *testing.T) {
	engine := template.NewEngine(template.Options{Reuse: true})
	const all = `['a' | upper, ['b'] | map('upper') | first, 'c' | ansible.builtin.upper, 1 is odd, lookup('env', 'NO_SUCH')]`
	for plugins, want := range map[jinja.Plugins]string{
		nil:              `['A', 'B', 'C', True, '']`,
		answering("one"): `['one', 'one', 'C', 'one', 'one']`,
		answering("two"): `['two', 'two', 'C', 'two', 'two']`,
	} {
		vars := engine.With(plugins).NewSession(jinja.SessionOptions{}).Bind(jinja.DictScope(nil))
		result, err := vars.Eval(all, diag.Place{})
		if got := value.Repr(result.Value); got != want || result.Volatile != (plugins != nil) {
			t.Errorf("%v: got %s, volatile %t (%v), want %s", plugins, got, result.Volatile, err, want)
		}
		if _, err := vars.Eval(`'A' | lower`, diag.Place{}); errors.Is(err, errBroken) != (plugins != nil) {
			t.Errorf("%v: lower gives %v", plugins, err)
		}
	}
}

func TestTheEndOfTheContextStopsALookup(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	reached := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		reached <- struct{}{}
		<-r.Context().Done()
	}))
	defer server.Close()
	for source, await := range map[string]func(){
		`{{ lookup('url', url, timeout=600, use_proxy=false, errors='ignore') }}`: func() { <-reached },
		`{{ lookup('pipe', ': > ' ~ fifo ~ '; exec sleep 600', errors='ignore') }}`: func() {
			if file, err := os.Open(fifo); err == nil {
				_, _ = io.Copy(io.Discard, file)
				_ = file.Close()
			}
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { await(); cancel() }()
		session := template.NewEngine(template.Options{}).NewSession(jinja.SessionOptions{Effects: true})
		session.SetContext(ctx)
		vars := session.Bind(jinja.DictScope(value.DictOf("url", server.URL, "fifo", fifo, "slow", &value.Template{Source: source})))
		if _, err := vars.Eval("slow | default('fallback')", diag.Place{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestUses(t *testing.T) {
	const source = "{{ a | one }}\n{% if b is two %}{{ q('three', a) }}{% endif %}{{ c | four if d }}{{ lookup(e) | selectattr('x', 'five') }}"
	uses := template.NewEngine(template.Options{}).Uses(source)
	var got []string
	for _, use := range uses.Plugins {
		got = append(got, fmt.Sprintf("%s %s %d %t", use.Kind, use.Name, use.Line, use.InBranch))
	}
	want := []string{"filter one 1 false", "test two 2 true", "lookup three 2 true", "filter four 2 true", "filter selectattr 2 false", "test five 2 true"}
	want = append(want, "a", "b", "c", "d", "e", "lookup", "q")
	got = append(got, slices.Sorted(slices.Values(uses.Variables))...)
	if !slices.Equal(got, want) || !uses.Branches {
		t.Errorf("got %q, want %q", got, want)
	}
}
