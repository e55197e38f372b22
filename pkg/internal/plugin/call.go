package plugin

import (
	"context"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Call is one request to Python.
type Call struct {
	// Name is "module.function" in fleetpipe_plugins, and Args are the function's keyword arguments.
	Name string
	Args *value.Dict
	// Handlers serve what Python asks or tells meanwhile. The bridge has its own for "decrypt", "warning"
	// and "display", which these may replace.
	Handlers map[string]Handler
	// Types carries values beyond package value's. It may be nil.
	Types Types
	// Secret says that Python has been given something from a vault. The bridge sets it when it decrypts,
	// and while it is set hides the text of errors and warnings.
	Secret bool
}

// Handler serves a request from Python. Its error is raised there as an AnsibleError.
type Handler func(ctx context.Context, args *value.Dict) (any, error)

// Error is an exception that ended a call.
type Error struct {
	Message string
	Type    string     // its class, unless it is one of Ansible's, which plugins raise on purpose
	Place   diag.Place // in the plugin, if that is known
	// Unreachable stands for AnsibleConnectionFailure, in a handler's error too.
	Unreachable bool
}

// Error ends in the plugin's own words, because playbooks match on them.
func (e *Error) Error() string {
	switch {
	case e.Type == "":
		return e.Message
	case e.Place.File == "":
		return e.Type + ": " + e.Message
	}
	return fmt.Sprintf("%s at %s: %s", e.Type, e.Place, e.Message)
}

// ErrorOf reads an exception as channel.describe in Python gives it.
func ErrorOf(fields *value.Dict) *Error {
	return &Error{
		Message:     value.Field[string](fields, "message"),
		Type:        value.Field[string](fields, "type"),
		Place:       diag.Place{File: value.Field[string](fields, "file"), Line: value.Field[int](fields, "line")},
		Unreachable: value.Field[bool](fields, "unreachable"),
	}
}

// HiddenMessage stands in for text from Python that could hold a secret.
const HiddenMessage = "the message is hidden, because the plugin was given a secret"

// Conceal returns text from Python, or a stand-in if it could hold a secret.
func (c *Call) Conceal(text string) string {
	if c.Secret {
		return HiddenMessage
	}
	return text
}

func (c *Call) errorFrom(fields *value.Dict) error {
	raised := ErrorOf(fields)
	raised.Message = c.Conceal(raised.Message)
	if raised.Type == "" && raised.Place.File != "" {
		return diag.WithHint(raised, "the plugin failed at "+raised.Place.String())
	}
	return raised
}

// serve passes a request or a one-way message to its handler.
func (b *Bridge) serve(ctx context.Context, call *Call, name string, args *value.Dict) (any, error) {
	if handler := call.Handlers[name]; handler != nil {
		return handler(ctx, args)
	}
	switch name {
	case "decrypt":
		call.Secret = true
		plain, err := b.Keys.Decrypt([]byte(value.Field[string](args, "envelope")))
		return value.Bytes(plain), err
	case "warning", "display":
		opening := "a plugin says: "
		if args.Has("deprecation") {
			opening += "deprecated: "
		}
		b.warnings.Warn(b.Log, opening+call.Conceal(value.Field[string](args, "text")))
		return nil, nil
	}
	return nil, fmt.Errorf("%s is not available to this kind of plugin", name)
}
