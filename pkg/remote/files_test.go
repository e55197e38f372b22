package remote_test

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

const digestOfFile = `import hashlib; r["x"] = hashlib.sha256(open(task.file("f"), "rb").read()).hexdigest()`

func TestFilesArriveWholeAndAreRemoved(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		for _, size := range []int{0, 1, 64 << 10, 64<<10 + 1, 1 << 20} {
			data := noise(size)
			h.want(withFile(python(digestOfFile), "f", data), "x", cache.Digest(data))
			h.want(withFile(shell(`cat "$FLEETPIPE_FILES/a b/-f"`), "a b/-f", data), "stdout", string(data))
		}
		if left := h.leftovers(); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestRemoteFilesArePrivateAndCanBeKept(t *testing.T) {
	h := local(t)
	h.access.Connection.RemoteTmp, h.access.Connection.KeepRemoteFiles = "$HOME/my tmp", new(true)
	for _, dir := range []string{
		h.get(withFile(python(`r["x"] = os.path.dirname(task.file("f"))`), "f", nil), "x"),
		h.get(withFile(shell(`printf %s "$FLEETPIPE_FILES"`), "f", nil), "stdout"),
	} {
		info, err := os.Stat(dir)
		if err != nil || info.Mode().Perm() != 0o700 || !strings.HasPrefix(dir, h.path("my tmp")+"/") {
			t.Errorf("%s: %v, %v", dir, info, err)
		}
	}
}

func TestFileThatChangedFailsItsJob(t *testing.T) {
	h := local(t)
	for _, size := range []int{10, 1 << 20} {
		for _, job := range []*record.Job{python(`task.file("f"); open("ran", "w")`), shell("touch ran")} {
			job = withFile(job, "f", noise(size))
			job.Files[0].Data, job.Files[0].Path = nil, h.write("source", strings.Repeat("x", size))
			wantFailure(t, h.run(job), record.Failed, "has changed since the job was built")
		}
	}
	if _, err := os.Stat(h.path("ran")); err == nil || len(h.leftovers()) > 0 {
		t.Errorf("a job ran, or left %v", h.leftovers())
	}
}

func TestLargeFileIsSentOnlyWhenAskedFor(t *testing.T) {
	h := local(t)
	job := withFile(python(`r["x"] = task.data("f")`), "f", noise(1<<20))
	job.Files[0].Digest = "reading it would fail"
	h.want(job, "x", "None")
}

func TestDownloads(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		data := string(noise(1 << 20))
		send := func(name string) *record.Job {
			job := python(`r["x"] = task.send("` + name + `", "` + h.write("source", data) + `")`)
			job.Downloads = []record.Download{{Name: "d", Path: h.path("got/copy")}}
			return job
		}
		_ = os.Chmod(h.write("source", ""), 0o600)
		h.want(send("d"), "x", "True")
		if info, err := os.Stat(h.path("got/copy")); err != nil || info.Mode() != 0o600 {
			t.Errorf("the copy of a private file is %v: %v", info, err)
		}
		h.want(send("d"), "x", "False")
		wantFailure(t, h.run(send(h.path("got/other"))), record.Failed, "did not ask for")

		halfway := with(send("d"), func(j *record.Job) {
			j.Args.Set("code", `task.tell(ord("O"), b"\0\0d"); task.tell(ord("D"), b"half"); sys.exit(1)`)
		})
		h.run(halfway)
		if entries, _ := os.ReadDir(h.path("got")); len(entries) != 1 || h.read("got/copy") != data {
			t.Errorf("the directory holds %v, and the copy has %d bytes", entries, len(h.read("got/copy")))
		}
	})
}

func TestUnusableDirsAreAvoided(t *testing.T) {
	needNamespace(t)
	for _, options := range []string{"noexec", "ro", "size=4k"} {
		t.Run(options, func(t *testing.T) {
			h := withLogin(t, `export HOME=$HOME/home TMPDIR=$HOME/home; mkdir -p $HOME
				exec unshare -m sh -c 'mount -t tmpfs -o `+options+` none $HOME && mount -t tmpfs none /var/tmp && eval "$SSH_ORIGINAL_COMMAND"'`)
			data := []byte("#!/bin/sh\necho hi\n#" + strings.Repeat("x", 20000))
			h.want(withFile(python(digestOfFile), "f", data), "x", cache.Digest(data))
			h.want(withFile(shell(`"$FLEETPIPE_FILES"/f`), "f", data), "stdout", "hi\n")
		})
	}
}
