package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
)

// LevelNotice is for lines that are shown by default but are not warnings.
const LevelNotice = slog.LevelInfo + 2

// hintKey is the log attribute that is shown as a line of its own.
const hintKey = "hint"

// Logging is the mix-in for what goes to stderr and to a log file.
type Logging struct {
	LogLevel string `enum:"debug,info,notice,warn,warning,error" default:"notice" placeholder:"LEVEL" help:"Least level to show: debug, info, notice, warning or error."`
	LogFile  string `placeholder:"FILE" help:"Also append messages, from info up, to FILE."`
	Verbose  int    `short:"v" type:"counter" help:"Say more: -vv adds each task's file and line, and -vvv its arguments."`
}

func (l *Logging) level() slog.Level {
	switch {
	case l.Verbose > 1 || l.LogLevel == "debug":
		return slog.LevelDebug
	case l.Verbose == 1 || l.LogLevel == "info":
		return slog.LevelInfo
	case l.LogLevel == "error":
		return slog.LevelError
	case l.LogLevel == "notice":
		return LevelNotice
	}
	return slog.LevelWarn
}

func (l *Logging) handler(program string, stderr io.Writer) (slog.Handler, error) {
	messages := &messageHandler{program: program, out: stderr, level: l.level()}
	if l.LogFile == "" {
		return messages, nil
	}
	file, err := os.OpenFile(l.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--log-file: %w", err)
	}
	lines := slog.NewTextHandler(file, &slog.HandlerOptions{Level: min(l.level(), slog.LevelInfo), ReplaceAttr: nameNotice})
	return slog.NewMultiHandler(messages, lines.WithAttrs([]slog.Attr{slog.String("program", program)})), nil
}

func nameNotice(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.LevelKey && attr.Value.Any() == LevelNotice {
		return slog.String(slog.LevelKey, "NOTICE")
	}
	return attr
}

// messageHandler writes log records for people: "program: warning: message", then any hint.
type messageHandler struct {
	program string
	out     io.Writer
	errors  io.Writer // if they do not go to out
	level   slog.Level
	attrs   []slog.Attr
}

func (h *messageHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.level
}

func (h *messageHandler) Handle(_ context.Context, r slog.Record) error {
	var line, hint strings.Builder
	line.WriteString(h.program + ": ")
	if r.Level == slog.LevelWarn {
		line.WriteString("warning: ")
	}
	line.WriteString(r.Message)
	r = r.Clone()
	r.AddAttrs(h.attrs...)
	for attr := range r.Attrs {
		if attr.Key != hintKey {
			fmt.Fprintf(&line, " %s", attr)
		} else if text := attr.Value.String(); text != "" {
			fmt.Fprintf(&hint, "hint: %s\n", text)
		}
	}
	out := h.out
	if r.Level >= slog.LevelError {
		out = cmp.Or(h.errors, out)
	}
	// One write, so that the messages of a pipeline's stages don't interleave.
	_, err := io.WriteString(out, Printable(line.String()+"\n"+hint.String()))
	return err
}

func (h *messageHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	with := *h
	with.attrs = slices.Concat(h.attrs, attrs)
	return &with
}

func (h *messageHandler) WithGroup(string) slog.Handler {
	return h
}

// Counted returns a number with its noun, such as "1 host" or "2 hosts".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
