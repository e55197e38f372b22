package play

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playaction"
	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// playHosts holds the variables that list a play's hosts.
type playHosts struct {
	all     *value.List     // ansible_play_hosts_all
	inAll   map[string]bool // the same as a set; nil until it is needed
	active  *value.List     // ansible_play_hosts; nil when it must be worked out again
	removed map[string]bool // from active, for the rest of the play
}

func (p *playHosts) has(name string) bool {
	if p.inAll == nil {
		p.inAll = map[string]bool{}
		for _, listed := range p.all.Items {
			p.inAll[value.Str(listed)] = true
		}
	}
	return p.inAll[name]
}

// markFailed keeps a host out of later plays.
func (b *batch) markFailed(h *batchHost) {
	h.failed = true
	b.hostsChanged()
}

func (b *batch) removeFromPlayHosts(h *batchHost) {
	b.play.hosts.removed[h.name] = true
	b.hostsChanged()
}

// addToPlayHosts lists a host of add_host. Ansible does so whether the play's pattern matches it or not.
func (b *batch) addToPlayHosts(name string) {
	if hosts := &b.play.hosts; !hosts.has(name) {
		hosts.inAll[name], hosts.all = true, value.NewList(append(hosts.all.Items, name)...)
		b.hostsChanged()
	}
}

// refreshInventory matches the play's pattern anew. A new host is listed but not run, and one that is gone stops.
func (b *batch) refreshInventory() error {
	if err := b.run.world.Refresh(); err != nil {
		return err
	}
	matched, _, err := b.run.playbook.hostsOf(b.play.keywords)
	if err != nil {
		return err
	}
	b.play.hosts.all, b.play.hosts.inAll = value.ListOf(matched), nil
	for _, h := range b.hosts {
		if !b.play.hosts.has(h.name) {
			b.metaForHost(playaction.EndHost, h)
		}
	}
	b.hostsChanged()
	return nil
}

func (b *batch) hostsChanged() {
	b.play.hosts.active, b.base = nil, nil
}

func (p *runningPlay) variables(publicRoles []*playbook.Role) scope.TaskVars {
	t := p.source.Variables(publicRoles)
	t.Play = slices.Insert(slices.Clone(t.Play), min(1, len(t.Play)), p.answers)
	return t
}

// taskVariables returns all that the play and a task's place in it define.
func (b *batch) taskVariables(t *playbook.Task) *scope.TaskVars {
	if b.base == nil {
		base := b.play.variables(b.publicRoles)
		base.Magic = append(slices.Clip(base.Magic), playbook.RoleNames(b.namedRoles), b.magic())
		base.Defaults, base.Vars = scope.Compact(b.run.world, base.Defaults), scope.Compact(b.run.world, base.Vars)
		b.base = &base
	}
	return t.Variables(*b.base)
}

func (b *batch) magic() *value.Dict {
	hosts := &b.play.hosts
	isGone := func(name any) bool {
		h := b.run.hosts[value.Str(name)]
		return h != nil && (h.isDown() || hosts.removed[h.name])
	}
	if hosts.active == nil {
		hosts.active = value.NewList(slices.DeleteFunc(slices.Clone(hosts.all.Items), isGone)...)
	}
	current := value.ListOf(namesOf(b.hosts))
	current.Items = slices.DeleteFunc(current.Items, isGone)
	return value.DictOf(
		"ansible_play_name", b.play.about.Name, "ansible_play_hosts_all", hosts.all, "ansible_play_hosts", hosts.active,
		"ansible_play_batch", current, "play_hosts", current,
	)
}
