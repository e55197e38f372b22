package once

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

func TestWhichErrorsAreKept(t *testing.T) {
	const callers = 8
	for err, want := range map[error]int{
		nil:                                    1,
		errors.New("bad syntax"):               1,
		syscall.EACCES:                         1,
		context.Canceled:                       callers,
		syscall.ENOENT:                         callers,
		fmt.Errorf("open: %w", syscall.EMFILE): callers,
	} {
		var m Map[string, int]
		var all sync.WaitGroup
		computed := 0
		for range callers {
			all.Go(func() {
				v, got := m.Get("key", func() (int, error) {
					computed++
					return 7, err
				})
				if v != 7 || !errors.Is(got, err) {
					t.Errorf("%v: got %d, %v", err, v, got)
				}
			})
		}
		all.Wait()
		if computed != want {
			t.Errorf("%v: computed %d times, want %d", err, computed, want)
		}
	}
}

func TestForget(t *testing.T) {
	var m Map[string, int]
	count := 0
	next := func() int {
		count++
		return count
	}
	got := []int{m.Value("a", next), m.Value("b", next), m.Value("a", next)}
	m.Forget("a")
	got = append(got, m.Value("a", next), m.Value("b", next))
	if want := []int{1, 2, 1, 3, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWarnings(t *testing.T) {
	var out strings.Builder
	var w Warnings
	log := slog.New(slog.NewJSONHandler(&out, nil))
	w.Warn(nil, "unheard")
	w.Warn(log, "odd")
	w.Warn(log, "odd")
	w.WarnAt(log, diag.Place{File: "a", Line: 1}, "odd")
	w.WarnAt(log, diag.Place{File: "a", Line: 2}, "odd")
	w.WarnAt(log, diag.Place{File: "b", Line: 3}, "odd")
	got := regexp.MustCompile(`"msg":"[^"]*"`).FindAllString(out.String(), -1)
	if want := []string{`"msg":"odd"`, `"msg":"a:1: odd"`, `"msg":"b:3: odd"`}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
