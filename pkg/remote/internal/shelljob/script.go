package shelljob

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/jobfile"
)

// maxFiles bounds a job's files together, as the host's sh holds them in memory.
const maxFiles = 64 << 20

// The script prints these when the login's noise is over and the command is about to run.
const (
	stdoutMark = "fleetpipe-stdout\n"
	stderrMark = "fleetpipe-stderr\n"
)

// script returns the program for sh that runs a job.
//
// It is one compound command, so none of it runs unless all of it arrived. A watcher ends the
// process group when a line follows on stdin; it needs no process id, and runs as the right user.
// At the end of stdin the watcher just leaves, and with the traps a job outlives its controller and
// still cleans up.
func script(job *record.Job, inLoginShell bool) ([]byte, error) {
	var s bytes.Buffer
	s.WriteString("{\ntrap : PIPE\nif [ -t 0 ]; then trap '' HUP; fi\nexec 3<&0 </dev/null\n")
	cleanUp := ":"
	if len(job.Files) > 0 {
		if err := writeFiles(&s, job); err != nil {
			return nil, err
		}
		if keep := job.Connection.KeepRemoteFiles; keep == nil || !*keep {
			cleanUp = `rm -rf "$FLEETPIPE_FILES"`
		}
	}
	fmt.Fprintf(&s, "{ read -r fleetpipe_line <&3 && { %s; kill -9 0; }; } >/dev/null 2>&1 &\nexec 3<&-\n", cleanUp)
	fmt.Fprintf(&s, "echo >&2 %secho %s(\n", stderrMark, stdoutMark)
	for _, name := range slices.Sorted(maps.Keys(job.Environment)) {
		if !shquote.IsName(name) {
			return nil, fmt.Errorf("a shell cannot set the environment variable %q", name)
		}
		fmt.Fprintf(&s, "export %s=%s\n", name, shquote.Quote(job.Environment[name]))
	}
	run := "eval"
	if inLoginShell {
		run = `exec "${SHELL:-/bin/sh}" -c`
	} else if shell := job.Connection.Shell; len(job.Files) == 0 && !shquote.IsBourne(shell) {
		run = "exec " + shell + " -c" // any other is running this script
	}
	fmt.Fprintf(&s, "%s %s\n)\nfleetpipe_status=$?\n%s\nexit $fleetpipe_status\n}\n", run, shquote.Quote(job.Shell.Command), cleanUp)
	return s.Bytes(), nil
}

// writeFiles puts the job's files in the first directory that can hold and execute them.
func writeFiles(s *bytes.Buffer, job *record.Job) error {
	s.WriteString("fleetpipe_put() (\numask 077 && cd \"$1\" &&\n")
	var total int64
	for _, file := range job.Files {
		if total += file.Size; total > maxFiles {
			return fmt.Errorf("the files of a script or non-Python module are over the limit of %d MiB", maxFiles>>20)
		}
		name := shquote.Quote("./" + file.Name)
		if dir := path.Dir(file.Name); dir != "." {
			fmt.Fprintf(s, "mkdir -p %s &&\n", shquote.Quote("./"+dir))
		}
		s.WriteString("{\n")
		if err := jobfile.Copy(printfWriter{s}, file); err != nil {
			return err
		}
		fmt.Fprintf(s, ":\n} >%s && chmod 700 %[1]s && [ -x %[1]s ] &&\n", name)
	}
	fmt.Fprintf(s, `:
)
for fleetpipe_base in %s "${TMPDIR:-/tmp}" /var/tmp /dev/shm ""; do
[ -n "$fleetpipe_base" ] || { echo 'no temporary directory can hold and execute its files; set remote_tmp' >&2; exit 1; }
case $fleetpipe_base in /*) ;; *) fleetpipe_base=$PWD/$fleetpipe_base;; esac
FLEETPIPE_FILES=$fleetpipe_base/fleetpipe-%s
(umask 077 && %s && mkdir "$FLEETPIPE_FILES") 2>/dev/null || continue
fleetpipe_put "$FLEETPIPE_FILES" 2>/dev/null && break
rm -rf "$FLEETPIPE_FILES"
done
export FLEETPIPE_FILES
`, expandable(job.Connection.RemoteTmp), rand.Text(), makeBase(job))
	return nil
}

// makeBase returns the command that makes remote_tmp. After become it does so only in that user's own home, since
// anywhere else the login user would be shut out of it.
func makeBase(job *record.Job) string {
	const mkdir = `mkdir -p "$fleetpipe_base"`
	if !access.IsEnabled(job.Become) {
		return mkdir
	}
	return `eval "fleetpipe_home=~$(id -un | tr -cd 'A-Za-z0-9._-')" && case $fleetpipe_base in "$fleetpipe_home"/*) ` + mkdir + ";; esac"
}

// expandable quotes a path, but leaves a leading ~ and variables to the shell.
func expandable(dir string) string {
	home := ""
	if first, rest, _ := strings.Cut(dir, "/"); strings.HasPrefix(first, "~") && (first == "~" || shquote.IsName(first[1:])) {
		home, dir = first+"/", rest
	}
	return home + `"` + strings.NewReplacer(`"`, `\"`, "`", "\\`", `\`, `\\`, "$(", `\$(`).Replace(dir) + `"`
}

// printfWriter turns bytes into commands that print them, which is the one way that every sh has.
type printfWriter struct{ script *bytes.Buffer }

func (w printfWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, 16<<10) {
		line := []byte("printf '")
		for i, c := range piece {
			if c < ' ' || c > '~' || c == '\'' || c == '\\' || c == '%' || c == '-' && i == 0 {
				line = append(line, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			} else {
				line = append(line, c)
			}
		}
		w.script.Write(append(line, "' &&\n"...))
	}
	return len(data), nil
}
