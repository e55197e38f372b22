package templating_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/plugintest"
)

func TestAPluginThatDiesFailsOnlyItsOwnCall(t *testing.T) {
	onEachRelease(t, func(t *testing.T, f *fixture) {
		for expression, want := range map[string]string{
			`3 | leave`: "it called exit(3)", `3 | vanish`: "it exited with status 3", `3 | fault`: "it died of signal 11",
		} {
			if _, err := f.eval(expression); err == nil || !strings.HasPrefix(err.Error(), "site.yml:7: ") || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want %s", expression, err, want)
			}
			f.expect(t, [2]string{`'' | read_stdin`, `''`})
		}
	})
}

func TestAKilledServerIsStartedAgain(t *testing.T) {
	f := newFixture(t, plugintest.New(t, testenv.Ansible(t), archive))
	f.expect(t, [2]string{`1 | kill_server`, `None`})
	if _, err := f.eval(`3 | vanish`); err == nil {
		t.Error("a worker's exit is no error")
	}
	f.expect(t, [2]string{`1 | times_2`, `2`})
}

func TestManyHostsGetTheirOwnAnswers(t *testing.T) {
	f := newFixture(t, plugintest.New(t, testenv.Ansible(t), archive))
	var hosts sync.WaitGroup
	for i := range 40 {
		hosts.Go(func() {
			f.expect(t, [2]string{fmt.Sprintf(`[%d | times_2, 'other' | of_host('address')]`, i), fmt.Sprintf(`[%d, '192.0.2.2']`, 2*i)})
		})
	}
	hosts.Wait()
}

// hang evaluates a filter that starts a child and then sleeps. Once that is under way, it calls then with the
// ids of the server, the worker and the child.
func (f *fixture) hang(ctx context.Context, t *testing.T, then func(pids []string)) error {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	done, started := make(chan error), make(chan []byte, 1)
	go func() {
		session := f.session()
		session.SetContext(ctx)
		_, err := session.Bind(f.scope).Eval(fmt.Sprintf(`%q | hang | default('hidden')`, fifo), diag.Place{})
		done <- err
	}()
	go func() {
		pids, _ := os.ReadFile(fifo)
		started <- pids
	}()
	select {
	case pids := <-started:
		then(strings.Fields(string(pids)))
	case err := <-done:
		t.Fatalf("the filter did not hang: %v", err)
	}
	return <-done
}

// awaitEnd fails the test, by its deadline, unless each process ends.
func awaitEnd(t *testing.T, pids ...string) {
	ps := testenv.Need(t, "ps")
	for _, pid := range pids {
		for {
			state, _ := exec.Command(ps, "-o", "stat=", "-p", pid).Output() // it fails for a process that is gone
			if len(state) == 0 || state[0] == 'Z' {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestAHungPluginEndsWithItsContext(t *testing.T) {
	f := newFixture(t, plugintest.New(t, testenv.Ansible(t), archive))
	ctx, cancel := context.WithCancel(t.Context())
	var pids []string
	err := f.hang(ctx, t, func(started []string) {
		pids = started
		f.expect(t, [2]string{`1 | times_2`, `2`}) // on another worker
		cancel()
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	awaitEnd(t, pids[1:]...)
}

func TestAHungPluginEndsWithTheTimeout(t *testing.T) {
	p := plugintest.New(t, testenv.Ansible(t), archive)
	options := p.Options
	options.Timeout = time.Millisecond
	p.Bridge = plugin.New(options)
	_, err := newFixture(t, p).eval(`lookup('evaluate', "os.system('sleep 600')")`)
	if err == nil || !strings.Contains(err.Error(), "it did not finish in 1ms") {
		t.Errorf("got %v", err)
	}
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	onEachRelease(t, func(t *testing.T, f *fixture) {
		err := f.hang(t.Context(), t, func(pids []string) {
			f.Close()
			awaitEnd(t, pids...)
		})
		left, _ := filepath.Glob(filepath.Join(os.Getenv("HOME"), ".ansible/tmp/*"))
		if err == nil || left != nil {
			t.Errorf("got %v, and %v is left", err, left)
		}
	})
}
