package hostdb

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/files/textfile"
)

// Kept is a run's memory of group_vars and host_vars, which its own tasks may write.
//
// Ansible reads the files of a group or host when the first task needs them, and never again, even if the inventory
// is refreshed. Until then, whatever looks at them sees them as they are. A directory that was missing stays so.
// The zero Kept is ready for use by one goroutine at a time.
type Kept struct {
	// Moment counts the times at which files may have been written.
	Moment int

	directories map[string]*keptDir // by path
}

type keptDir struct {
	isMissing bool
	texts     map[string][]fileText // by owner
}

type fileText struct {
	path string
	raw  []byte
	err  error
}

// Stale is a group or host whose files an inventory does not hold as a run must see them.
type Stale struct {
	// Hosts names those whose variables come from the files.
	Hosts []string
	// Ignored, if not "", is the path of files that have changed since they were kept.
	Ignored string

	directory *varsDir
	owner     string
	texts     []fileText
}

// Check returns the stale files among those of a host. With keep, they stay as they are now for the rest of the run.
func (inv *Inventory) Check(h *Host, kept *Kept, keep bool) (stale []Stale) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	groups := append(slices.Clip(inv.lineageOf(h).groups), inv.all)
	for _, dir := range inv.everyDir() {
		for _, group := range groups {
			if s, isStale := kept.check(&dir.groups, group.Name, keep); isStale {
				inv.pruneUngrouped()
				s.Hosts = append(names(group.members()), h.Name)
				stale = append(stale, s)
			}
		}
		if s, isStale := kept.check(&dir.hosts, h.Name, keep); isStale {
			s.Hosts = []string{h.Name}
			stale = append(stale, s)
		}
	}
	return stale
}

func (k *Kept) check(d *varsDir, owner string, keep bool) (s Stale, isStale bool) {
	memory := k.of(d)
	if memory.isMissing && d.isMissing {
		return s, false
	}
	held := d.held(owner)
	texts, isKept := memory.texts[owner]
	switch {
	case isKept, memory.isMissing:
		s.Ignored = filepath.Join(d.path, owner)
	case d.checked[owner] == k.Moment:
		texts = held
	default:
		texts, d.checked[owner] = d.onDisk(owner), k.Moment
	}
	if keep {
		memory.texts[owner] = texts
	}
	s.directory, s.owner, s.texts = d, owner, texts
	return s, !slices.EqualFunc(held, texts, func(a, b fileText) bool { return a.path == b.path && bytes.Equal(a.raw, b.raw) })
}

func (k *Kept) of(d *varsDir) *keptDir {
	if k.directories == nil {
		k.directories = map[string]*keptDir{}
	}
	if k.directories[d.path] == nil {
		k.directories[d.path] = &keptDir{d.isMissing, map[string][]fileText{}}
	}
	return k.directories[d.path]
}

// held returns an owner's files as the directory has read them. If they can't be found, whoever needs them is told why.
func (d *varsDir) held(owner string) (texts []fileText) {
	files, _ := d.filesOf(owner)
	for _, file := range files {
		raw, err := file.bytes()
		texts = append(texts, fileText{file.path, raw, err})
	}
	return texts
}

func (d *varsDir) onDisk(owner string) (texts []fileText) {
	if !filepath.IsLocal(owner) || owner == "." {
		return nil
	}
	paths, err := d.endings.Find(d.path, owner)
	if err != nil {
		return []fileText{{path: d.path, err: err}}
	}
	for _, path := range paths {
		raw, err := textfile.Read(path)
		texts = append(texts, fileText{path, raw, err})
	}
	return texts
}

// Renew makes the inventory hold files as [Inventory.Check] found that it should.
func (inv *Inventory) Renew(s Stale) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	s.directory.owners[s.owner] = &ownerFiles{found: true, files: each.Map(s.texts, func(text fileText) *varsFile {
		return s.directory.file(text.path, s.owner, func() ([]byte, error) { return text.raw, text.err })
	})}
	if !s.directory.ofHosts {
		inv.forgetInherited()
	}
}
