package runcli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/event"
)

// writeRetryList writes a list of hosts, for --limit @FILE.
func (f outputFile) writeRetryList(hosts []string) error {
	var list []byte
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		list = append(list, limitLine(host)+"\n"...)
	}
	return f.write(list)
}

// limitLine returns the line of a limit file that selects just this host. That is its name, unless the name
// would be read as an operator, trimmed or split; it is then a regular expression, which Ansible reads too.
func limitLine(host string) string {
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if strings.TrimLeft(host, "!&") == host && strings.TrimSpace(host) == host && !strings.ContainsFunc(host, isUnprintable) {
		return host
	}
	pattern := []byte("~")
	for _, r := range host {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			pattern = append(pattern, string(r)...)
		case r <= unicode.MaxLatin1:
			pattern = fmt.Appendf(pattern, `\x%02x`, r)
		default:
			pattern = fmt.Appendf(pattern, `\U%08x`, r)
		}
	}
	return string(pattern) + `\Z`
}

// RetryFiles returns the sink for Ansible's retry_files_enabled. Unlike --retry-file, it names the file after the
// playbook, lists only the hosts that failed, and writes it only if one did.
func (r *Run) RetryFiles() (event.Sink, error) {
	isEnabled, err := r.session.Ansible.Bool(setting.Of("RETRY_FILES_ENABLED"))
	var playbook string
	return func(e event.Event) error {
		if e.Kind == event.PlayStarted {
			playbook = e.Play.Playbook
		}
		failed := failedHosts(e)
		if !isEnabled || r.retryFile.path != "" || playbook == "" || len(failed) == 0 {
			return nil
		}
		dir := cmp.Or(r.session.Ansible.Path(setting.Of("RETRY_FILES_SAVE_PATH")), filepath.Dir(playbook))
		path := filepath.Join(dir, strings.TrimSuffix(filepath.Base(playbook), filepath.Ext(playbook))+".retry")
		if err := cmp.Or(os.MkdirAll(dir, 0o777), retryFile(path).writeRetryList(failed)); err != nil {
			r.session.Log.Warn("the retry file was not written: " + err.Error())
			return nil
		}
		r.session.Notice("to try the failed hosts again, add --limit @%s", path)
		return nil
	}, err
}

func failedHosts(e event.Event) (hosts []string) {
	for _, recap := range e.Recaps {
		if recap.Status.IsFailure() {
			hosts = append(hosts, recap.Host)
		}
	}
	return hosts
}
