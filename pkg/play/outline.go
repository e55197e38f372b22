package play

import "github.com/fleetpipe/fleetpipe/pkg/internal/playbook"

// Outline is what a play would do, as far as is known before it runs.
type Outline struct {
	Name  string
	Hosts []string
	Tasks []TaskOutline
}

// TaskOutline names a task that the tags select. Handlers and included tasks have none.
type TaskOutline struct {
	Name, Module string
	Tags         []string
}

// Outline describes each play. Matching hosts can be left out, as a pattern may need variables
// that only a run would set.
func (p *Playbook) Outline(withHosts bool) ([]Outline, error) {
	outlines := make([]Outline, len(p.plays))
	for i, play := range p.plays {
		variables := play.Variables(play.Public)
		s, err := p.world.Scope("", &variables)
		if err != nil {
			return nil, err
		}
		outlines[i].Name = play.Title(s)
		if withHosts {
			if _, outlines[i].Hosts, err = p.hostsOf(&playbook.Reader{Keywords: play.Keywords, Scope: s}); err != nil {
				return nil, err
			}
		}
		for _, t := range playbook.Tasks(play.Steps()) {
			outlines[i].Tasks = append(outlines[i].Tasks, TaskOutline{t.Title(nil), t.Module, t.Tags})
		}
	}
	return outlines, nil
}
