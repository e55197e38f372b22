// Package container starts commands in containers and chroots, through the program that a user would run.
//
// Each kind is a command prefix, such as "docker exec -i web /bin/sh -c", made from the options of Ansible's plugin.
package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/local"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// route is the way into one container.
type route struct {
	name    string   // of the container, for messages
	program string   // a name on PATH, or a path
	args    []string // all but the command line
	env     []string // added to the caller's
	// state describes what else decides where the program leads, such as the files of its configuration.
	state []any
	// config, if it is not empty, goes into a private file, which configFlag names to the program.
	config     []byte
	configFlag string
}

// driver implements link.Driver for one kind of container.
type driver struct {
	env    []string
	dir    string
	traits link.Traits
	route  func(*driver, record.Connection) (route, error)
}

// Traits implements link.Driver.
func (d *driver) Traits() link.Traits { return d.traits }

// Close implements link.Driver.
func (*driver) Close() error { return nil }

// Identity implements link.Driver.
func (d *driver) Identity(_ context.Context, c record.Connection) (string, error) {
	r, err := d.route(d, c)
	if err != nil {
		return "", link.SetupError{Err: err}
	}
	return cache.Digest(fmt.Appendf(nil, "%#v %q %q", r, d.env, d.dir)), nil
}

// Dial implements link.Driver. It sees that a command can be run.
func (d *driver) Dial(ctx context.Context, c record.Connection) (link.Link, error) {
	l, err := d.open(c)
	if err != nil {
		return nil, link.SetupError{Err: err}
	}
	if err := l.probe(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (d *driver) open(c record.Connection) (*containerLink, error) {
	r, err := d.route(d, c)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(r.name, "-") {
		return nil, fmt.Errorf("%s would take the name %q for a flag", r.program, r.name)
	}
	program, err := d.find(r.program)
	if err != nil {
		return nil, err
	}
	l := &containerLink{
		State: link.NewState(), what: filepath.Base(program) + " to " + r.name, isRelayed: d.traits.Relayed,
		timeout: max(time.Minute, time.Duration(c.Timeout)*time.Second),
	}
	prefix := []string{program}
	if len(r.config) > 0 {
		if l.configFile, err = writePrivate(r.config); err != nil {
			return nil, err
		}
		prefix = append(prefix, r.configFlag, l.configFile)
	}
	l.through = local.NewDriver(slices.Concat(d.env, r.env), d.dir).Through(slices.Concat(prefix, r.args)...)
	return l, nil
}

func (d *driver) getenv(name string) string { return system.Getenv(d.env, name) }

func (d *driver) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.dir, name)
}

// find looks for a program on the caller's PATH and, as Ansible does, in the sbin directories.
func (d *driver) find(program string) (string, error) {
	if strings.Contains(program, "/") {
		return exec.LookPath(d.path(program))
	}
	for _, dir := range filepath.SplitList(d.getenv("PATH") + ":/sbin:/usr/sbin:/usr/local/sbin") {
		if found, err := exec.LookPath(d.path(filepath.Join(dir, program))); err == nil && dir != "" {
			return found, nil
		}
	}
	return "", fmt.Errorf("the program %s was not found on PATH", program)
}

func writePrivate(content []byte) (string, error) {
	file, err := os.CreateTemp("", "fleetpipe-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

type containerLink struct {
	link.State
	through    link.Link
	what       string
	isRelayed  bool
	timeout    time.Duration
	configFile string
}

func (l *containerLink) Close() {
	l.State.Close()
	if l.configFile != "" {
		_ = os.Remove(l.configFile) // Close may be called twice
	}
	l.through.Close()
}

func (l *containerLink) Start(ctx context.Context, command link.Command) (*link.Process, error) {
	if err := l.Err(); err != nil {
		return nil, err
	}
	process, err := l.through.Start(ctx, command)
	if err == nil && l.isRelayed {
		process.Control = relayed{process.Control, l}
	}
	return process, err
}

// probe runs a command that does nothing.
func (l *containerLink) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, l.timeout, fmt.Errorf("%s: no answer for %v", l.what, l.timeout))
	defer cancel()
	process, err := l.through.Start(ctx, link.Command{Line: "exit 0"})
	if err != nil {
		return err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, process.Kill)()
	_ = process.Stdin.Close() // a pipe has nothing to flush
	go func() { _, _ = io.Copy(io.Discard, process.Stdout) }()
	said, _ := io.ReadAll(io.LimitReader(process.Stderr, reply.MaxNoise)) // the status tells of a failure
	status, err := process.Wait()
	if err == nil && status != 0 {
		err = fmt.Errorf("%s failed with status %d%s", l.what, status, reply.Aside(string(said)))
	}
	return cmp.Or(context.Cause(ctx), err)
}

// relayed is a command whose client reports its own failures as if they were the command's.
type relayed struct {
	link.Control
	link *containerLink
}

// Wait tells the two apart by asking whether the container is still there.
func (r relayed) Wait() (int, error) {
	status, err := r.Control.Wait()
	if err != nil || status == 0 {
		return status, err
	}
	if err := r.link.probe(r.link.Context); err != nil && !errors.Is(err, link.ErrExhausted) {
		r.link.End(err)
		return 0, fmt.Errorf("%w: %w", link.ErrLost, err)
	}
	return status, nil
}
