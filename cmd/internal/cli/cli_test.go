package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// relay passes records on, and stops at a host named "bad".
type relay struct {
	Forks  int      `short:"f" default:"50" ansible:"DEFAULT_FORKS"`
	Tags   []string `short:"t" ansible:"TAGS_RUN" adds:""`
	Input  `embed:""`
	Output `embed:""`
	Common `embed:""`
}

func (*relay) Run(s *Session) error {
	return s.Map(s.Records(), func(r *record.Record) (*record.Record, error) {
		if r.Host == "bad" {
			return nil, diag.WithHint(errors.New("no \x1b good"), "leave it out")
		}
		return r, nil
	})
}

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

// enterProject moves to a new directory with these files, where no other settings apply.
func enterProject(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("FLEETPIPE_CONFIG_DIR", dir)
	t.Setenv("ANSIBLE_CONFIG", "ansible.cfg")
	for _, name := range []string{"ansible.cfg", "config.yml", "fleetpipe.yml"} {
		if err := os.WriteFile(name, []byte(files[name]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEndings(t *testing.T) {
	const (
		host   = `{"host":"a"}` + "\n"
		failed = `{"host":"b","status":"failed","duration_ms":1}` + "\n"
		down   = `{"host":"c","status":"unreachable","duration_ms":1}` + "\n"
	)
	enterProject(t, nil)
	for name, c := range map[string]struct {
		args, stdin    string
		writeErr       error
		stdout, stderr string
		status         ExitStatus
	}{
		"records keep their order":  {stdin: host + failed, stdout: host + failed, status: 2},
		"unreachable beats failed":  {args: "--jq .host -r", stdin: down + failed, stdout: "c\nb\n", status: 4},
		"an error beats both":       {stdin: down + `{"host":"bad"}` + host, stdout: down, stderr: "play-run: no \\u001b good\nhint: leave it out\n", status: 1},
		"a filter spoils a success": {args: "--jq .host[]", stdin: host, stderr: "a: --jq: cannot iterate", status: 1},
		"but hides no failure":      {args: "--jq .host[]", stdin: failed, stderr: "b: --jq: cannot iterate", status: 2},
		"no input":                  {stderr: "stdin holds no records", status: 1},
		"no input allowed":          {args: "--allow-empty"},
		"bad usage":                 {args: "--frks 1", stderr: "hint: play-run --help", status: 1},
		"closed stdout":             {stdin: host, writeErr: syscall.EPIPE},
		"full stdout":               {stdin: host, writeErr: syscall.ENOSPC, stderr: "no space left", status: 1},
	} {
		var stdout, stderr strings.Builder
		out := io.Writer(&stdout)
		if c.writeErr != nil {
			out = brokenWriter{c.writeErr}
		}
		status := Main(Program{Name: "play-run"}, &relay{}, strings.Fields(c.args), Streams{strings.NewReader(c.stdin), out, &stderr})
		saidOnce := stderr.String() == c.stderr || c.stderr != "" && strings.Count(stderr.String(), c.stderr) == 1
		if status != c.status || stdout.String() != c.stdout || !saidOnce {
			t.Errorf("%s: got status %d, stdout %q and stderr %q", name, status, &stdout, &stderr)
		}
	}
}

func TestTheHighestLayerWins(t *testing.T) {
	const cfg = "[defaults]\nforks = 1\n[tags]\nrun = a, b\n"
	for _, c := range []struct{ cfg, ansibleEnv, config, project, env, args, want string }{
		{want: `[50,null]`},
		{cfg: cfg, want: `[1,["a","b"]]`},
		{cfg: cfg, ansibleEnv: "2", want: `[2,["a","b"]]`},
		{cfg: cfg, ansibleEnv: "2", config: "forks: 3", want: `[3,["a","b"]]`},
		{cfg: cfg, config: "forks: 3\ntags: c", project: "forks: 9\nplay-run: {forks: 4, tags: d}", want: `[4,["a","b","d"]]`},
		{project: "forks: 4", env: "5", want: `[5,null]`},
		{cfg: cfg, project: "tags: d", env: "5", args: "-f=6 -t e,f", want: `[6,["a","b","e","f"]]`},
	} {
		enterProject(t, map[string]string{"ansible.cfg": c.cfg, "config.yml": c.config, "fleetpipe.yml": c.project})
		t.Setenv("ANSIBLE_FORKS", c.ansibleEnv)
		if c.ansibleEnv == "" {
			_ = os.Unsetenv("ANSIBLE_FORKS")
		}
		t.Setenv("FLEETPIPE_FORKS", c.env)
		var stdout, stderr strings.Builder
		args := strings.Fields(c.args + " --show-config --jq .settings|[.forks.value,.tags.value]")
		Main(Program{Name: "play-run"}, &relay{}, args, Streams{Stdout: &stdout, Stderr: &stderr})
		if got := cmp.Or(stderr.String(), stdout.String()); got != c.want+"\n" {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestACancelledProgramStopsWaitingForItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer reader.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		out := &flushingWriter{file: writer, cancelled: ctx.Done()}
		_, _ = out.Write(make([]byte, flushSize))
		if err := out.Flush(); !errors.Is(err, errStalled) || ctx.Err() == nil {
			t.Errorf("got %v", err)
		}
	})
}

func TestOutputKeepsItsOrderAcrossBuffers(t *testing.T) {
	var got, want strings.Builder
	out := &flushingWriter{file: &got}
	for i := range flushSize {
		fmt.Fprintln(io.MultiWriter(out, &want), i)
	}
	if err := out.Flush(); err != nil || got.String() != want.String() {
		t.Errorf("got %d of %d bytes, or others: %v", got.Len(), want.Len(), err)
	}
}
