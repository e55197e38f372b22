package transport

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// closeLimit bounds a plugin's clearing up after a job.
const closeLimit = time.Minute

// session is a connection plugin in a process of its own. As under Ansible, it lasts for one job.
type session struct {
	worker *plugin.Worker
	name   string
}

// Connect implements access.Transports.
func (r Runner) Connect(ctx context.Context, a record.Access, reset bool) (access.Session, error) {
	bridge, err := r.bridge(a.Connection.Plugin, a.Become.Plugin)
	if err != nil {
		return nil, err
	}
	to := a.Connection
	worker, err := bridge.Fork(ctx, "transport")
	if err != nil {
		return nil, blame(content.Connection, to.Type, err)
	}
	var become any
	if access.IsEnabled(a.Become) {
		become = describedBecome(a.Become)
	}
	options := to.Options.Dict()
	connection := described(to.Type, to.Plugin, options,
		"connection", to.Type, "remote_addr", to.Host, "remote_user", to.User, "port", to.Port, "password", to.Password,
		"private_key_file", to.PrivateKeyFile, "timeout", int(math.Ceil(to.Timeout)), "executable", cmp.Or(to.Shell, "/bin/sh"),
		"shell", value.Field[string](options, "shell_type"), "ssh_common_args", to.SSHCommonArgs, "ssh_extra_args", to.SSHExtraArgs)
	s := &session{worker, to.Type}
	if _, err := s.ask(ctx, "connect", value.DictOf("connection", connection, "become", become, "reset", reset)); err != nil {
		worker.Close()
		return nil, err
	}
	return s, nil
}

func (s *session) Stage(ctx context.Context, line string, stdin []byte) (access.Staged, error) {
	args, err := s.ask(ctx, "stage", value.DictOf("command", line, "stdin", value.Bytes(stdin)))
	if err != nil {
		return nil, err
	}
	args.Set("is_bare", len(stdin) == 0)
	return func() (int, []byte, []byte, error) {
		done, err := s.ask(ctx, "run", args)
		stream := func(name string) []byte { return []byte(value.Field[value.Bytes](done, name)) }
		return value.Field[int](done, "status"), stream("stdout"), stream("stderr"), err
	}, nil
}

func (s *session) Close(ctx context.Context) error {
	defer s.worker.Close()
	ctx, cancel := context.WithTimeout(ctx, closeLimit)
	defer cancel()
	_, err := s.ask(ctx, "close", &value.Dict{})
	return err
}

func (s *session) ask(ctx context.Context, function string, args *value.Dict) (*value.Dict, error) {
	answer, err := s.worker.Do(ctx, &plugin.Call{Name: "transport." + function, Args: args})
	err = blame(content.Connection, s.name, err)
	if raised, _ := errors.AsType[*plugin.Error](err); raised != nil && raised.Unreachable {
		return nil, access.UnreachableError{Err: err}
	}
	fields, _ := answer.(*value.Dict)
	return fields, err
}
