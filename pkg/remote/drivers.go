package remote

import (
	"errors"
	"os"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/container"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/local"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh"
)

// drivers has a driver for each connection type in package access, under the type's name.
type drivers map[string]link.Driver

func newDrivers(options Options) drivers {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Dir == "" {
		options.Dir, _ = os.Getwd() // if that fails, paths stay relative, which means the same
	}
	return drivers{
		"local":   local.NewDriver(options.Env, options.Dir),
		"docker":  container.Docker(options.Env, options.Dir),
		"podman":  container.Podman(options.Env, options.Dir),
		"kubectl": container.Kubectl(options.Env, options.Dir),
		"chroot":  container.Chroot(options.Env, options.Dir),
		"ssh":     ssh.NewDialer(ssh.Options{Env: options.Env, Dir: options.Dir, Prompt: options.Prompt, Log: options.Log}),
	}
}

// find returns the driver for resolved settings.
func (d drivers) find(c record.Connection) (link.Driver, error) {
	return d[c.Type], access.Check(c)
}

func (d drivers) close() (err error) {
	for _, driver := range d {
		err = errors.Join(err, driver.Close())
	}
	return err
}
