package scope

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// TaskVars is all that a play, its roles and a task add to a host's variables. The fields are in order
// of precedence, and so is each slice; nil layers are skipped. The zero value is for an ad hoc command.
type TaskVars struct {
	Defaults []*Layer // role defaults; the inventory and facts come next
	Play     []*Layer // play vars and vars_prompt
	// VarsFiles are found for each host.
	VarsFiles []VarsFile
	Vars      []*Layer // role, block and task vars; include_vars, set_fact and register come next
	Params    []*Layer // role and include parameters; extra vars come next
	// Magic holds finished values such as role_path and ansible_play_hosts.
	Magic []*value.Dict

	SearchPath []string // role directories and the task's directory; Dir is appended
	Dir        string   // the play's directory, if not the world's
	Hosts      string   // the play's pattern, for ansible_play_hosts unless Magic has that
}

func (t *TaskVars) pattern() string {
	return cmp.Or(t.Hosts, "all")
}

// VarsFile is one entry of vars_files.
type VarsFile struct {
	Names []any // the first that exists is read
	Place diag.Place
	Layer *Layer // instead of Names, a file that has been read already
}

// loadVarsFile finds and reads an entry. Its name may use what lies below it and the extra vars.
// While the name cannot be rendered the entry is skipped, because facts may yet arrive.
func (s *Scope) loadVarsFile(entry VarsFile) (*Layer, error) {
	if entry.Layer != nil {
		return entry.Layer, nil
	}
	var tried []string
	for _, definition := range entry.Names {
		rendered, err := s.varsFileName(definition)
		if IsUndefined(err) && !s.host.hasGathered() {
			if s.host.name != "" {
				s.world.files.Warn(fmt.Sprintf("%s: this vars_files entry is skipped while its name needs an undefined variable", entry.Place))
			}
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		name, isText := rendered.(string)
		if !isText {
			return nil, entry.Place.Errorf("a vars_files entry must be a file name, not a %s", value.TypeName(rendered))
		}
		if path := FirstFile(name, filepath.Join(s.dir(), "vars"), s.dir()); path != "" {
			return s.world.files.Vars(path)
		}
		tried = append(tried, SecretsOf(s).MaskMessage(name))
	}
	if s.host.name == "" {
		return nil, nil // some host's variables may lead to a file that exists
	}
	err := entry.Place.Errorf("vars_files: no file named %s", strings.Join(tried, " or "))
	return nil, diag.WithHint(err, "a relative name starts at "+s.dir()+", or at its vars directory")
}

func (s *Scope) varsFileName(definition any) (any, error) {
	if !value.NeedsRendering(definition) {
		return definition, nil
	}
	partial := s.child()
	partial.pushTop()
	return partial.Render(definition)
}
