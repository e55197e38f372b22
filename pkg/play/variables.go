package play

import (
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/playbook"
	"github.com/fleetpipe/fleetpipe/pkg/internal/project"
	"github.com/fleetpipe/fleetpipe/pkg/internal/scope"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// giveUp keeps a host out of later plays.
func (b *batch) giveUp(m *member) {
	m.failed = true
	b.hostsChanged()
}

// leave takes a host out of ansible_play_hosts for the rest of the play.
func (b *batch) leave(m *member) {
	b.left[m.Host] = true
	b.hostsChanged()
}

func (b *batch) hostsChanged() {
	b.present, b.base = nil, nil
}

func (p *playRun) variables(public []*project.Role) scope.Task {
	t := p.play.Variables(public)
	t.Play = slices.Insert(slices.Clone(t.Play), min(1, len(t.Play)), p.answers)
	return t
}

// taskVariables returns all that the play and a task's place in it define.
func (b *batch) taskVariables(t *playbook.Task) *scope.Task {
	if b.base == nil {
		base := b.variables(b.public)
		base.Magic = append(slices.Clip(base.Magic), project.RoleNames(b.named), b.magic())
		b.base = &base
	}
	return t.Variables(*b.base)
}

func (b *batch) magic() *value.Dict {
	isGone := func(name any) bool {
		h := b.hosts[value.Str(name)]
		return h != nil && (h.failed || h.unreachable || b.left[h.Host])
	}
	if b.present == nil {
		b.present = value.NewList(slices.DeleteFunc(slices.Clone(b.all.Items), isGone)...)
	}
	current := value.NewList()
	for _, m := range b.members {
		if !isGone(m.Host) {
			current.Items = append(current.Items, m.Host)
		}
	}
	return value.DictOf(
		"ansible_play_name", b.title, "ansible_play_hosts_all", b.all, "ansible_play_hosts", b.present,
		"ansible_play_batch", current, "play_hosts", current,
	)
}
