package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
)

// stalling plays a daemon that answers until it gets a message of one kind, and then neither reads nor writes.
func stalling(t *testing.T, last kind) string {
	socket := filepath.Join(testenv.TempDir(t), "socket")
	listener, err := bind(socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	own := ownBuild()
	own.Digest = digestOf(own.file)
	go func() {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		defer conn.Close()
		p := newPeer(conn)
		for m, err := p.receive(); err == nil && m.Kind != last; m, err = p.receive() {
			_ = p.send(&message{Kind: kindStatus, ID: m.ID, Status: &Status{Version: own.Version}, Build: own})
		}
		<-t.Context().Done()
	}()
	return socket
}

func TestAStalledDaemonIsGivenUp(t *testing.T) {
	r := newRig(t, Options{})
	for last, outcome := range map[kind]string{kindRun: `"outcome_unknown":true`, kindQuery: `"rc":0`} {
		client, err := dial(stalling(t, last), r.options(), 50*time.Millisecond)
		if err != nil {
			t.Fatal(err)
		}
		want(t, client.Run(t.Context(), "web", r.job("cd; echo >>"+string(last))), outcome)
		client.Reset("web")
		want(t, client.Run(t.Context(), "web", r.job("true")), `"rc":0`)
		_ = client.Close()
	}
	if taken, notTaken := r.Read(string(kindRun)), r.Read(string(kindQuery)); taken != "" || notTaken != "\n" {
		t.Errorf("the client itself ran a job that the daemon had %d times, and another %d times", len(taken), len(notTaken))
	}
}

func TestALongJobIsNoStall(t *testing.T) {
	r := newRig(t, Options{})
	client, err := dial(r.socket, r.options(), 100*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	want(t, client.Run(t.Context(), "web", r.job("sleep 2")), `"rc":0`)
}

func TestAJobOfAClientThatHasLeftIsNotStarted(t *testing.T) {
	r := newRig(t, Options{})
	r.once("web", r.job("true"))
	p, _, err := greet(r.socket, &message{Kind: kindHello, Options: new(r.options()), Level: 100})
	if err != nil {
		t.Fatal(err)
	}
	defer p.conn.Close()
	_ = p.conn.CloseRead()
	_ = p.send(&message{Kind: kindRun, ID: 1, Host: "web", Job: r.job("cd; echo >>late")})
	r.await("the daemon has dropped the client", func() bool { s := r.status(); return s.Clients+s.Jobs == 0 })
	if r.Read("late") != "" {
		t.Error("the job ran")
	}
}

func TestBuildsAreToldApart(t *testing.T) {
	dir := t.TempDir()
	program := func(file, pkg, version, content string) build {
		file = filepath.Join(dir, file)
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return build{version, "m/cmd/" + pkg, cache.StampOf(file), digestOf(file), file}
	}
	const devel = "(devel)"
	exec, play := program("a/remote-exec", "remote-exec", devel, "new"), program("a/play-run", "play-run", devel, "play")
	copied, old := program("copy", "remote-exec", devel, "new"), program("old", "remote-exec", devel, "old")
	for name, c := range map[string]struct {
		client, daemon build
		problem        string
	}{
		"itself":           {exec, exec, ""},
		"a copy":           {exec, copied, ""},
		"a neighbour":      {play, exec, ""},
		"an older one":     {exec, old, "another build"},
		"an old neighbour": {play, old, "another build"},
		"nothing to go by": {program("b/play-run", "play-run", devel, "play"), exec, "may be of another build"},
		"a library's user": {program("e/deploy", "deploy", devel, "own"), exec, ""},
		"a daemon from before builds were compared": {program("f/deploy", "deploy", devel, "own"), build{Version: devel}, "may be of another build"},
		"one release": {program("c/play-run", "play-run", "v1.0.0", "play"), program("d/x", "remote-exec", "v1.0.0", "x"), ""},
	} {
		if err := c.client.check(c.daemon); (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%s: got %v, want %q", name, err, c.problem)
		}
	}
}
