// Package plugins lets a program run the Python plugins of projects and collections.
//
// Give one [Runtime] to all stages of a run, in the Plugins field of their options, and close it afterwards:
//
//	python := &plugins.Runtime{}
//	defer python.Close()
//	inv, err := inventory.Load(inventory.Options{Sources: []string{"aws_ec2.yml"}, Plugins: python})
//
// Python starts at the first need. A stage that has no Runtime reports each such need as an error.
package plugins

import (
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin/transport"
)

// Runtime owns the Python processes of one run. It is safe for concurrent use. The zero value works.
//
//	Timeout time.Duration   bounds each call of a filter, test, lookup, inventory or vars plugin; two minutes if zero
//	Close()                 ends those processes, and all that plugins have started
//
// Its other method serves fleetpipe's own stages.
type Runtime = plugin.Runtime

// Transports goes into the options of package remote, and runs the connection and become plugins that jobs name.
//
//	Runtime     *Runtime
//	AnsibleRoot string               the directory of ansible-core; that of the ansible on PATH if empty
//	PlaybookDir string               may hold collections; if empty, it is told from each plugin's file
//	Config      *ansiblecfg.Config
//	Log         *slog.Logger
//
// Its methods serve fleetpipe's own stages.
type Transports = transport.Runner
