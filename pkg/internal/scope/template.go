package scope

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/args/boolean"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/lookups"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// FileOptions are the parts of a template task that bear on the text.
type FileOptions struct {
	Name   string      // src as it was written, if that differs from the path
	Dest   string      // for template_destpath
	Syntax *value.Dict // the module's arguments: trim_blocks, variable_start_string and so on
}

// FindFile looks for name along the search path, first inside each place's directory of that kind.
func (s *Scope) FindFile(dir, name string) (string, error) {
	return lookups.FindFile(s.vars(), dir, name)
}

// RenderFile returns the text that the template module would write.
func (s *Scope) RenderFile(path string, o FileOptions) (string, error) {
	if o.Name != "" {
		path = o.Name // it leads to the same file, and is what template_path shows
	}
	rendered, err := lookups.RenderFile(s.vars(), path, lookups.FileOptions{
		Options: s.world.templateOptions().Lookups(),
		Syntax:  syntaxOf(o.Syntax),
		Dest:    o.Dest,
	})
	s.trace.usedSecret = s.trace.usedSecret || rendered.Secret
	return rendered.Text, s.placed(err, "")
}

func syntaxOf(args *value.Dict) jinja.Syntax {
	syntax := jinja.DefaultSyntax()
	for name, v := range args.All() {
		if (name == "trim_blocks" || name == "lstrip_blocks") && v != nil {
			_ = syntax.Set(name, boolean.IsYes(v))
		} else if (name == "newline_sequence" || strings.HasSuffix(name, "_string")) && v != "" {
			_ = syntax.Set(name, v) // one that is not text keeps its default
		}
	}
	// YAML's plain and single-quoted scalars leave the backslashes in.
	syntax.NewlineSequence = strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(syntax.NewlineSequence)
	return syntax
}
