package container

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Drivers returns a driver for each kind of container, by its name. They use a caller's environment and directory.
func Drivers(env []string, dir string) map[string]link.Driver {
	return map[string]link.Driver{
		"docker":  &driver{env, dir, link.Traits{Relayed: true}, (*driver).docker},
		"podman":  &driver{env, dir, link.Traits{Relayed: true}, (*driver).podman},
		"kubectl": &driver{env, dir, link.Traits{Relayed: true}, (*driver).kubectl},
		"chroot":  &driver{env, dir, link.Traits{HoldsDir: true}, (*driver).chroot},
	}
}

// options are those of a connection.
type options struct{ *value.Dict }

func (o options) text(name string) string { return value.Field[string](o.Dict, name) }

// environment returns a mapping, or its JSON, as NAME=value.
func (o options) environment(name string) (env []string, err error) {
	given, _ := o.Get(name)
	if text, isText := given.(string); isText {
		given, _ = value.ParseJSON(cmp.Or(text, "{}")) // what is no JSON is no mapping
	} else if given == nil {
		return nil, nil
	}
	mapping, isMapping := given.(*value.Dict)
	if !isMapping {
		return nil, fmt.Errorf("the connection option %s must be a mapping", name)
	}
	for variable, v := range mapping.All() {
		env = append(env, variable+"="+value.Str(v))
	}
	return env, nil
}

// flagged returns a flag with each of the values that is not empty.
func flagged(flag string, values ...string) (args []string) {
	for _, v := range values {
		if v != "" {
			args = append(args, flag, v)
		}
	}
	return args
}

// shellOf returns the words that come before a command line.
func shellOf(c record.Connection) []string {
	program, _, _ := strings.Cut(c.Shell, " ")
	return []string{cmp.Or(program, "/bin/sh"), "-c"}
}

// execArgs returns the arguments that docker and podman share.
func execArgs(c record.Connection, env []string, dir string, flags ...string) []string {
	return slices.Concat([]string{"exec"}, flagged("-u", c.User), flagged("-e", env...), flagged("-w", dir), flags, []string{"-i", c.Host}, shellOf(c))
}

func (d *driver) docker(c record.Connection) (route, error) {
	o := options{c.Options.Dict()}
	env, err := o.environment("extra_env")
	var flags []string
	if value.Field[bool](o.Dict, "privileged") {
		flags = []string{"--privileged"}
	}
	dir := cmp.Or(d.getenv("DOCKER_CONFIG"), filepath.Join(d.getenv("HOME"), ".docker"))
	return route{
		name: c.Host, program: "docker", state: d.stamps(filepath.Join(dir, "config.json")),
		args: append(strings.Fields(o.text("docker_extra_args")), execArgs(c, env, o.text("working_dir"), flags...)...),
	}, err
}

func (*driver) podman(c record.Connection) (route, error) {
	o := options{c.Options.Dict()}
	global, err := shquote.Split(o.text("podman_extra_args"))
	if err != nil {
		return route{}, fmt.Errorf("podman_extra_args: %w", err)
	}
	env, err := o.environment("extra_env_vars")
	// Without --detach-keys, it takes a pair of bytes in the input for the wish to leave, even with no terminal.
	return route{
		name: c.Host, program: cmp.Or(o.text("podman_executable"), "podman"),
		args: append(global, execArgs(c, env, o.text("working_directory"), "--detach-keys=")...),
	}, err
}

var kubectlFlags = [][2]string{
	{"kubectl_namespace", "-n"}, {"kubectl_kubeconfig", "--kubeconfig"}, {"kubectl_context", "--context"},
	{"kubectl_host", "--server"}, {"kubectl_username", "--username"}, {"kubectl_password", "--password"},
	{"kubectl_token", "--token"}, {"client_cert", "--client-certificate"}, {"client_key", "--client-key"},
	{"ca_cert", "--certificate-authority"},
}

func (d *driver) kubectl(c record.Connection) (r route, err error) {
	o := options{c.Options.Dict()}
	r = route{name: cmp.Or(o.text("kubectl_pod"), c.Host), program: "kubectl", configFlag: "--kubeconfig"}
	for _, pair := range kubectlFlags {
		r.args = append(r.args, flagged(pair[1], o.text(pair[0]))...)
	}
	if validates, isSet := o.Get("validate_certs"); isSet {
		r.args = append(r.args, fmt.Sprint("--insecure-skip-tls-verify=", validates == false))
	}
	r.args = slices.Concat(r.args, strings.Fields(o.text("kubectl_extra_args")), []string{"exec", "-i", r.name},
		flagged("-c", o.text("kubectl_container")), []string{"--"}, shellOf(c))
	files := cmp.Or(o.text("kubectl_kubeconfig"), d.getenv("KUBECONFIG"), filepath.Join(d.getenv("HOME"), ".kube", "config"))
	r.state = d.stamps(filepath.SplitList(files)...)
	if config := value.Field[*value.Dict](o.Dict, "kubectl_kubeconfig"); config != nil {
		r.config, _ = value.AppendJSON(nil, config) // it came from JSON
	}
	r.env, err = o.environment("kubectl_local_env_vars")
	return r, err
}

// stamps lets a task that switches the client's context send later tasks to the new place.
func (d *driver) stamps(files ...string) []any {
	return each.Map(files, func(file string) any { return cache.StampOf(d.path(file)) })
}

func (d *driver) chroot(c record.Connection) (route, error) {
	o, root := options{c.Options.Dict()}, d.path(c.Host)
	if !system.IsDir(root) {
		return route{}, fmt.Errorf("the chroot %s is not a directory", c.Host)
	}
	if _, err := os.Lstat(filepath.Join(root, "bin", "sh")); err != nil {
		return route{}, fmt.Errorf("the chroot %s has no /bin/sh", c.Host)
	}
	if os.Geteuid() != 0 && !value.Field[bool](o.Dict, "disable_root_check") {
		return route{}, diag.WithHint(errors.New("the chroot connection must be run as root"), "for fakechroot and the like, set ansible_chroot_disable_root_check")
	}
	return route{
		name: root, program: cmp.Or(o.text("chroot_exe"), "chroot"),
		args: []string{root, cmp.Or(o.text("executable"), "/bin/sh"), "-c"},
	}, nil
}
