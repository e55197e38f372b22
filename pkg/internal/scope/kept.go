package scope

import (
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
)

// keptFiles lets a running playbook see the group_vars and host_vars that it writes, by the rule of [hostdb.Kept].
type keptFiles struct {
	sync.Mutex // taken before the world's locks
	hostdb.Kept
	isRunning bool
	// settled has the hosts all of whose files are kept.
	settled sync.Map
	// wasPeeked says that since the last task began, a host that is not settled has been looked at.
	wasPeeked bool
}

// BeginTask tells the world that a task of the playbook in dir is about to run on hosts.
// It fails if their files of variables do not parse.
func BeginTask(w *World, dir string, hosts []string) error {
	if dir != w.currentDir() {
		if err := w.enterDir(dir); err != nil {
			return err
		}
	}
	w.kept.Lock()
	defer w.kept.Unlock()
	if w.kept.isRunning {
		w.kept.Moment++
	}
	if w.kept.wasPeeked {
		w.mu.Lock()
		w.hostvars = nil
		w.mu.Unlock()
	}
	w.kept.isRunning, w.kept.wasPeeked = true, false
	for _, name := range hosts {
		if w.kept.isSettled(name) {
			continue
		}
		if err := w.renewFiles(name, true); err != nil {
			return err
		}
		if _, err := w.definedHost(name); err != nil {
			return err
		}
		w.kept.settled.Store(name, true)
	}
	return nil
}

func (k *keptFiles) isSettled(name string) bool {
	_, isSettled := k.settled.Load(name)
	return isSettled
}

// peek brings a host's files up to date, unless they are kept.
func (w *World) peek(name string) error {
	if w.kept.isSettled(name) {
		return nil
	}
	w.kept.Lock()
	defer w.kept.Unlock()
	if !w.kept.isRunning {
		return nil
	}
	w.kept.wasPeeked = true
	return w.renewFiles(name, false)
}

func (w *World) renewFiles(name string, keep bool) error {
	inventory, err := w.inventory()
	if err != nil {
		return err
	}
	known := inventory.Host(name)
	if known == nil {
		return nil
	}
	for _, stale := range inventory.Check(known, &w.kept.Kept, keep) {
		if stale.Ignored != "" {
			w.files.warnOfChange(stale.Ignored)
		}
		if err := w.change(stale.Hosts, func(*hostdb.Inventory) error { inventory.Renew(stale); return nil }); err != nil {
			return err
		}
	}
	return nil
}
