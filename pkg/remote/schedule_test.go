package remote_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func streamOf(records ...*record.Record) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

// jobs reads words such as a3 (a job on host a that takes three seconds) and a3! (one that then fails).
func jobs(words string) (records []*record.Record) {
	for word := range strings.FieldsSeq(words) {
		records = append(records, &record.Record{Host: word[:1], Job: &record.Job{Task: word}})
	}
	return records
}

// clockwork runs the jobs above on a test's fake clock, and notes each result as TASK@SECOND,
// with a minus if it was not run.
type clockwork struct {
	remote.Executor
	began time.Time
	mu    sync.Mutex
	notes []string
}

func (*clockwork) Run(ctx context.Context, _ string, job *record.Job) record.Outcome {
	select {
	case <-time.After(time.Duration(job.Task[1]-'0') * time.Second):
	case <-ctx.Done():
	}
	return record.OutcomeOf(value.DictOf("failed", strings.HasSuffix(job.Task, "!")))
}

func (c *clockwork) emit(r *record.Record) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	note := fmt.Sprintf("%s@%.0f", r.Task, time.Since(c.began).Seconds())
	if r.Result.Has("not_run") {
		note = "-" + note
	}
	c.notes = append(c.notes, note)
	return nil
}

func (c *clockwork) want(t *testing.T, want string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(c.notes)), slices.Sorted(strings.FieldsSeq(want))) {
		t.Errorf("got %v, want %s", c.notes, want)
	}
}

func onClock(t *testing.T, test func(*testing.T, *clockwork)) {
	synctest.Test(t, func(t *testing.T) { test(t, &clockwork{began: time.Now()}) })
}

func share(text string) (s remote.Share) {
	_ = s.UnmarshalText([]byte(text))
	return s
}

func TestSchedule(t *testing.T) {
	for name, c := range map[string]struct {
		schedule   remote.Schedule
		jobs, want string
	}{
		"in order on each host": {remote.Schedule{Forks: 9}, "a3 b1 a1 b2", "b1@1 b2@3 a3@3 a1@4"},
		"forks":                 {remote.Schedule{Forks: 2}, "a3 b1 c1 d2", "b1@1 c1@2 a3@3 d2@4"},
		"a host keeps its fork": {remote.Schedule{Forks: 1}, "a1 b1 a2", "a1@1 a2@3 b1@4"},
		"failure":               {remote.Schedule{Forks: 9}, "a1! a2 b2", "a1!@1 -a2@1 b2@2"},
		"keep going":            {remote.Schedule{Forks: 9, KeepGoing: true}, "a1! a2", "a1!@1 a2@3"},
		"serial":                {remote.Schedule{Forks: 9, Serial: share("2")}, "a1 b2 c1 a3", "a1@1 b2@2 a3@4 c1@5"},
		"serial rounds down":    {remote.Schedule{Forks: 9, Serial: share("50%")}, "a1 b1! c1", "a1@1 b1!@2 c1@3"},
		"at least one":          {remote.Schedule{Forks: 9, Serial: share("1%")}, "a1 b1", "a1@1 b1@2"},
		"failures add up": {
			remote.Schedule{Forks: 9, Serial: share("1"), MaxFail: share("1")}, "a1! b1 c1! d1 e1", "a1!@1 b1@2 c1!@3 -d1@3 -e1@3",
		},
		"a percentage is of the batch": {
			remote.Schedule{Forks: 9, Serial: share("2"), MaxFail: share("50%")},
			"a1! b1 c1! d1 e1! f1! g1 h1 i1", "a1!@1 b1@1 c1!@2 d1@2 e1!@3 f1!@3 -g1@3 -h1@3 -i1@3",
		},
		"a begun host finishes": {remote.Schedule{Forks: 2, MaxFail: share("0")}, "a1! b2 c1 b3", "a1!@1 -c1@1 b2@2 b3@5"},
	} {
		t.Run(name, func(t *testing.T) {
			onClock(t, func(t *testing.T, clock *clockwork) {
				if err := c.schedule.Run(t.Context(), clock, streamOf(jobs(c.jobs)...), clock.emit); err != nil {
					t.Error(err)
				}
				clock.want(t, c.want)
			})
		})
	}
}

func TestFinishedRecordsPassInTheirTurn(t *testing.T) {
	onClock(t, func(t *testing.T, clock *clockwork) {
		records := slices.Insert(jobs("a1 a2"), 1, &record.Record{Host: "a", Task: "earlier", Outcome: record.Failure("no")})
		_ = remote.Schedule{}.Run(t.Context(), clock, streamOf(records...), clock.emit)
		clock.want(t, "a1@1 earlier@1 -a2@1")
	})
}

func TestBadInput(t *testing.T) {
	for want, schedule := range map[string]remote.Schedule{"a1@1 b1@2": {}, "": {Serial: share("1")}} {
		onClock(t, func(t *testing.T, clock *clockwork) {
			records := slices.Insert(jobs("a1 b1 d1"), 2, &record.Record{Host: "c"})
			if err := schedule.Run(t.Context(), clock, streamOf(records...), clock.emit); err == nil {
				t.Error("a host record was accepted")
			}
			clock.want(t, want)
		})
	}
}

func TestWorkStartsBeforeAnInputThatNeverEnds(t *testing.T) {
	onClock(t, func(t *testing.T, clock *clockwork) {
		drain := make(chan struct{})
		time.AfterFunc(2*time.Second, func() { close(drain) })
		records := func(yield func(*record.Record, error) bool) {
			streamOf(jobs("a1 b4 c1 b1")...)(yield)
			<-t.Context().Done()
		}
		if err := (remote.Schedule{Drain: drain}).Run(t.Context(), clock, records, clock.emit); err == nil {
			t.Error("the unread input went unmentioned")
		}
		clock.want(t, "a1@1 b4@5 -b1@5 -c1@5")
	})
}

func TestStalledReaderBoundsTheWork(t *testing.T) {
	onClock(t, func(t *testing.T, clock *clockwork) {
		var read, results atomic.Int64
		records := func(yield func(*record.Record, error) bool) {
			for yield(&record.Record{Host: fmt.Sprint(read.Add(1)), Job: &record.Job{Task: "x0"}}, nil) {
				time.Sleep(time.Millisecond)
			}
		}
		gone := errors.New("the reader is gone")
		done := make(chan error)
		go func() {
			done <- remote.Schedule{Forks: 5}.Run(t.Context(), clock, records, func(*record.Record) error {
				results.Add(1)
				time.Sleep(time.Until(clock.began.Add(time.Hour)))
				return gone
			})
		}()
		if time.Sleep(time.Minute); read.Load() > 3000 || results.Load() != 5 {
			t.Errorf("%d records were read, and %d run", read.Load(), results.Load())
		}
		if err := <-done; !errors.Is(err, gone) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Second) // for the input to notice
	})
}

func TestReadAllReportsEveryJobAfterTheReaderIsGone(t *testing.T) {
	onClock(t, func(t *testing.T, clock *clockwork) {
		slow := func(yield func(*record.Record, error) bool) {
			for _, r := range jobs("a1 b1 c1") {
				yield(r, nil)
				time.Sleep(5 * time.Second)
			}
		}
		gone := errors.New("the reader is gone")
		err := remote.Schedule{ReadAll: true}.Run(t.Context(), clock, slow, func(r *record.Record) error {
			return errors.Join(clock.emit(r), gone)
		})
		if !errors.Is(err, gone) {
			t.Errorf("got %v", err)
		}
		clock.want(t, "a1@1 -b1@5 -c1@10")
	})
}

func TestRollingKeptRecordsWarns(t *testing.T) {
	onClock(t, func(t *testing.T, clock *clockwork) {
		var log strings.Builder
		records := jobs("a1")
		records[0].Kept = true
		schedule := remote.Schedule{Serial: share("1"), Log: slog.New(slog.NewTextHandler(&log, nil))}
		if _ = schedule.Run(t.Context(), clock, streamOf(records...), clock.emit); !strings.Contains(log.String(), "play-run") {
			t.Errorf("logged %q", log.String())
		}
	})
}

func TestBadShares(t *testing.T) {
	for _, text := range []string{"", "%", "-1", "101%", "1.5", "two"} {
		if new(remote.Share).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
