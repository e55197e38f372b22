package transport

import (
	"cmp"
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/content"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Become implements access.Transports.
func (r Runner) Become(ctx context.Context, as record.Become) (*access.BecomePlugin, error) {
	bridge, err := r.bridge(as.Plugin)
	if err != nil {
		return nil, err
	}
	ask := func(function string, args ...any) (*value.Dict, error) {
		call := &plugin.Call{Name: "transport." + function, Args: value.DictOf(append(args, "method", describedBecome(as))...)}
		answer, err := bridge.Do(ctx, call)
		fields, _ := answer.(*value.Dict)
		return fields, blame(content.Become, as.Method, err)
	}
	line := func(shell, command string) (string, func(string) bool, error) {
		worded, err := ask("become_line", "command", command, "executable", cmp.Or(shell, "/bin/sh"))
		prompt, _ := worded.Get("prompt")
		return value.Field[string](worded, "line"), func(output string) bool {
			if !value.Truthy(prompt) {
				return false
			}
			seen, _ := ask("find_prompt", "prompt", prompt, "output", value.Bytes(output)) // on a failure no password is sent
			return value.Field[bool](seen, "found")
		}, err
	}
	about, err := ask("describe_become")
	return &access.BecomePlugin{
		User: value.Field[string](about, "user"), Password: value.Field[string](about, "password"),
		Refusals: pyvalue.StrsAt(about, "refusals"), Demands: pyvalue.StrsAt(about, "demands"),
		NeedsTTY: value.Field[bool](about, "needs_tty"), Line: line,
	}, err
}

func describedBecome(as record.Become) *value.Dict {
	return described(as.Method, as.Plugin, as.Options.Dict(),
		"become_method", as.Method, "become_user", as.User, "become_pass", as.Password, "become_exe", as.Exe, "become_flags", as.Flags)
}
