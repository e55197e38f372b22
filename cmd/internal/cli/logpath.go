package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"sync"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/setting"
)

// runLog is the file of Ansible's log_path setting. Other runs append to it too.
type runLog struct {
	file   *os.File
	source string // the process, user and program, as each line names them
	stderr *slog.Logger
	failed sync.Once
}

// openRunLog copies warnings and errors to log_path from now on. As in Ansible, a run goes on without a log that
// cannot be written.
func (s *Session) openRunLog() {
	path := s.Ansible.Path(setting.Of("DEFAULT_LOG_PATH"))
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		s.Log.Warn("nothing is logged to log_path: " + err.Error())
		return
	}
	account, _ := user.Current() // a container's user may have no name
	name := cmp.Or(account, &user.User{Username: fmt.Sprint(os.Getuid())}).Username
	s.runLog = &runLog{file: file, source: fmt.Sprintf("p=%d u=%s n=%s", os.Getpid(), name, s.program), stderr: s.Log}
	messages := &messageHandler{
		program: s.program, out: runLogWriter{s.runLog, "WARNING"}, errors: runLogWriter{s.runLog, "ERROR"}, level: slog.LevelWarn,
	}
	s.Log = slog.New(slog.NewMultiHandler(s.Log.Handler(), messages))
}

// RunLog returns the writer for the account of a run that log_path asks for, or nil. Each write is of whole lines.
func (s *Session) RunLog() io.Writer {
	if s.runLog == nil {
		return nil
	}
	return runLogWriter{s.runLog, "INFO"}
}

type runLogWriter struct {
	log   *runLog
	level string
}

// Write starts each line as Ansible does. A failure is warned about once, and does not end the run.
func (w runLogWriter) Write(text []byte) (int, error) {
	start := fmt.Sprintf("%s %s %s| ", time.Now().Format("2006-01-02 15:04:05,000"), w.log.source, w.level)
	var lines strings.Builder
	for line := range strings.Lines(string(text)) {
		if line != "\n" {
			lines.WriteString(start + line)
		}
	}
	if _, err := w.log.file.WriteString(lines.String()); err != nil {
		w.log.failed.Do(func() { w.log.stderr.Warn("the log of log_path is incomplete: " + err.Error()) })
	}
	return len(text), nil
}
