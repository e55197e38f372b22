package taskrun

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/fqcn"
	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/argspec"
	"github.com/fleetpipe/fleetpipe/pkg/internal/args/kv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (c *call) WaitForConnection(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	connectTimeout, timeout := o.Seconds("connect_timeout", 5), o.Seconds("timeout", 600)
	delay, interval := o.Seconds("delay", 0), o.Seconds("sleep", 1)
	if err := done(o, "wait_for_connection"); err != nil {
		return nil, err
	}
	if c.run.Check {
		return value.DictOf("skipped", true), nil
	}
	ping, err := c.helper(fqcn.Builtin+".ping", nil)
	if err != nil {
		return nil, err
	}
	ping.Connection.Timeout = connectTimeout.Seconds()
	began := time.Now()
	if err := c.sleep(delay); err != nil {
		return nil, err
	}
	result := &value.Dict{}
	if err := c.retry(ping, timeout, interval, succeeded); err != nil {
		result = record.Failure("timed out waiting for the host to answer: " + err.Error()).Result
	}
	result.Set("elapsed", int(time.Since(began).Seconds()))
	return result, nil
}

// retry runs a job, on a new connection after each miss, until its outcome is accepted.
func (c *call) retry(job *record.Job, timeout, interval time.Duration, accept func(record.Outcome) error) error {
	for deadline := time.Now().Add(timeout); ; {
		// A host that is going down may accept a command and never answer.
		job.Timeout = min(max(time.Until(deadline).Seconds(), 1), 60)
		err := accept(c.runJob(job))
		if err == nil {
			return nil
		}
		c.runner.Executor.Reset(cmp.Or(c.run.Delegate, c.Host))
		if time.Until(deadline) < interval {
			return err
		}
		if err := c.sleep(interval); err != nil {
			return err
		}
	}
}

func succeeded(outcome record.Outcome) error {
	if outcome.Status.IsFailure() {
		return errors.New(cmp.Or(strings.TrimSpace(value.Field[string](outcome.Result, "stderr")), messageOf(outcome)))
	}
	return nil
}

const defaultBootTime = "cat /proc/sys/kernel/random/boot_id 2>/dev/null || /sbin/sysctl kern.boottime"

// rebootJobs are the commands of one reboot.
type rebootJobs struct {
	bootTime, reboot, test *record.Job
}

func (c *call) Reboot(args *value.Dict) (*value.Dict, error) {
	o := argspec.Read(args)
	timeout := o.Seconds("reboot_timeout", o.Seconds("reboot_timeout_sec", 600).Seconds())
	afterwards := o.Seconds("post_reboot_delay", 0)
	jobs, err := c.rebootJobs(o)
	if err != nil {
		return nil, err
	}
	if access.IsController(access.Resolve(jobs.reboot, access.Runner{}).Connection) {
		return rebootFailure(errors.New("over a local connection this would reboot the controller"), false), nil
	}
	if c.run.Check {
		return value.DictOf("changed", true, "elapsed", 0, "rebooted", true), nil
	}
	before := c.runJob(jobs.bootTime)
	if before.Status == record.Unreachable {
		return before.Result, nil
	}
	if before.Result.Has("warnings") { // a boot time that was cut short would differ from any later one
		return rebootFailure(errors.New("the boot time cannot be read: its output may be cut short"), false), nil
	}
	if err := succeeded(before); err != nil {
		return rebootFailure(fmt.Errorf("the boot time cannot be read: %w", err), false), nil
	}
	began := time.Now()
	// Losing the connection is what should happen, so only a command that ended can have failed.
	sent := c.runJob(jobs.reboot)
	if rc := value.Field[int](sent.Result, "rc"); sent.Status == record.Failed && rc > 0 && rc != 255 {
		return rebootFailure(fmt.Errorf("the reboot command failed: %w", succeeded(sent)), false), nil
	}
	result := value.DictOf("changed", true, "rebooted", true)
	if err := c.awaitBoot(jobs, before, afterwards, timeout); err != nil {
		result = rebootFailure(err, true)
	}
	result.Set("elapsed", int(time.Since(began).Seconds()))
	return result, nil
}

func rebootFailure(err error, rebooted bool) *value.Dict {
	return value.DictOf("changed", false, "failed", true, "elapsed", 0, "rebooted", rebooted, "msg", err.Error())
}

func (c *call) awaitBoot(jobs rebootJobs, before record.Outcome, delay, timeout time.Duration) error {
	bootTime := func(o record.Outcome) string { return strings.TrimSpace(value.Field[string](o.Result, "stdout")) }
	if err := c.sleep(delay); err != nil {
		return err
	}
	c.runner.Executor.Reset(cmp.Or(c.run.Delegate, c.Host))
	err := c.retry(jobs.bootTime, timeout, time.Second, func(now record.Outcome) error {
		if err := succeeded(now); err != nil || bootTime(now) != "" && bootTime(now) != bootTime(before) {
			return err
		}
		return errors.New("the boot time has not changed")
	})
	if err != nil {
		return fmt.Errorf("timed out waiting for the host to boot: %w", err)
	}
	if err := c.retry(jobs.test, timeout, time.Second, succeeded); err != nil {
		return fmt.Errorf("timed out waiting for the test command: %w", err)
	}
	return nil
}

func (c *call) rebootJobs(o *argspec.Options) (jobs rebootJobs, err error) {
	connectTimeout := o.Seconds("connect_timeout", o.Seconds("connect_timeout_sec", 0).Seconds())
	shell := func(script string) *record.Job {
		job, problem := c.helper(fqcn.Builtin+".raw", value.DictOf(kv.RawParams, "/bin/sh -c "+shquote.Quote(script)))
		err = cmp.Or(err, problem)
		if job != nil && connectTimeout > 0 {
			job.Connection.Timeout = connectTimeout.Seconds()
		}
		return job
	}
	jobs = rebootJobs{
		bootTime: shell(o.Text("boot_time_command", defaultBootTime)),
		reboot:   shell(rebootScript(o)),
		test:     shell(o.Text("test_command", "whoami")),
	}
	return jobs, cmp.Or(done(o, "reboot"), err)
}

// rebootScript runs the reboot program, which is looked for in search_paths and never on PATH.
func rebootScript(o *argspec.Options) string {
	minutes := max(o.Int("pre_reboot_delay", 0), 0) / 60
	message := shquote.Quote(o.Text("msg", "Reboot initiated by Ansible"))
	dirs := each.Map(o.Texts("search_paths", "/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin"), shquote.Quote)
	find := func(program, arguments string) string {
		return fmt.Sprintf(`for d in %s; do if [ -x "$d"/%s ]; then "$d"/%[2]s %s; exit; fi; done; `,
			strings.Join(dirs, " "), shquote.Quote(program), arguments)
	}
	const notFound = "echo no such program in search_paths >&2; exit 127"
	command := strings.TrimSpace(o.Text("reboot_command", ""))
	program, arguments, _ := strings.Cut(command, " ")
	switch {
	case command == "":
		// BusyBox has reboot but no shutdown.
		return find("shutdown", fmt.Sprintf("-r +%d %s", minutes, message)) + find("reboot", "") + notFound
	case strings.HasPrefix(program, "/"):
		return command
	}
	return find(program, arguments) + notFound
}
