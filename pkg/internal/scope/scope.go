// Package scope gives a host's variables as a task sees them, in Ansible's order of precedence.
//
// A [World] knows the hosts and their facts and registered values. [TaskVars] lists what a play adds.
// The two make a [Scope], which is a stack of shared layers: making one copies no variables, and
// nothing is rendered or loaded until it is asked for.
//
// Package vars hands both types out, which makes their methods public. So what only fleetpipe needs of
// them is a function where it can be, as [BeginTask] and [SecretsOf] are.
package scope

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// ErrOmitted says that a whole definition came to `omit`.
var ErrOmitted = errors.New("the value is omit")

// IsUndefined reports whether an error's cause is a variable or attribute that is not defined.
func IsUndefined(err error) bool {
	return err != nil && jinja.KindOf(err) == jinja.KindUndefined
}

// Scope is one host's variables for one task, with the host's facts as they were when it was made.
// It and its children are for one goroutine at a time.
type Scope struct {
	world       *World
	host        *host
	task        TaskVars
	stack       *stack
	trace       *trace
	bound       *jinja.Vars
	rendersLoop bool // the next value that it renders is a loop's items
}

// trace is what a scope and its children share.
type trace struct {
	session     *jinja.Session
	ctx         context.Context // nil for the world's
	loopWrote   func(text string) bool
	sealed      *value.Dict    // by name, the arguments that held vault values
	sealedItems map[string]any // by their text, the items of a loop that holds vault values
	usedSecret  bool
	secrets     *Secrets // apart, so that a result that keeps it does not keep the session
	readFlags   bool     // something read a variable that another stage's flags could change
}

func (w *World) newScope(h *host, t *TaskVars) (*Scope, error) {
	s := &Scope{world: w, host: h, trace: &trace{secrets: &Secrets{}}}
	s.stack = &stack{sources: make([]rankedVars, 0, 12), files: w.files, host: h}
	if t != nil {
		s.task = *t
	}
	if w.Standalone {
		s.stack.push(rankFallback, taskMagic{runMagic{w, s.dir()}, s})
	}
	if h.name != "" {
		s.stack.push(rankFallback, fallbacks{s, &w.Access})
	}
	s.pushRank(rankDefaults, s.task.Defaults)
	if h.name != "" {
		h.pushOwn(s.stack)
	}
	s.pushRank(rankPlay, s.task.Play)
	s.pushRank(rankVarsFiles, nil)
	for _, entry := range s.task.VarsFiles {
		layer, err := s.loadVarsFile(entry)
		if err != nil {
			return nil, err
		}
		s.stack.pushLayers(rankVarsFiles, layer)
	}
	s.pushRank(rankRoleVars, s.task.Vars)
	h.pushState(s.stack)
	s.stack.pushLayers(rankParams, s.task.Params...)
	s.pushTop()
	return s, s.refuseLateParts()
}

// pushRank adds what an earlier stage defined at a rank, and then this stage's layers.
func (s *Scope) pushRank(r rank, layers []*Layer) {
	s.stack.pushLayers(r, s.host.defined[r]...)
	s.stack.pushLayers(r, layers...)
}

func (s *Scope) pushTop() {
	s.pushRank(rankExtra, s.world.Extra)
	if !s.world.Standalone {
		s.stack.push(rankMagic, taskMagic{runMagic{s.world, s.dir()}, s})
	}
	for _, magic := range s.task.Magic {
		s.stack.pushLayers(rankMagic, dataLayer(magic))
	}
}

func (s *Scope) child() *Scope {
	return &Scope{world: s.world, host: s.host, task: s.task, stack: s.stack.clone(), trace: s.trace}
}

// With returns a child in which finished values, such as a loop's item, beat all else.
// If s has drawn on a secret, they are taken to be secret too.
func (s *Scope) With(values *value.Dict) *Scope {
	child := s.child()
	child.stack.pushLayers(rankLoop, &Layer{Vars: values, data: true, Secret: s.trace.usedSecret})
	return child
}

// WithDefinitions returns a child in which a layer beats all else, such as what an include_vars
// task has read so far.
func (s *Scope) WithDefinitions(layer *Layer) *Scope {
	child := s.child()
	child.stack.pushLayers(rankLoop, layer)
	return child
}

// WithDefaults returns a child that also has the given layers, beneath all that s defines.
func (s *Scope) WithDefaults(layers []*Layer) *Scope {
	child := s.child()
	lower := &stack{files: s.stack.files}
	lower.pushLayers(rankDefaults, layers...)
	child.stack.sources = append(lower.sources, child.stack.sources...)
	return child
}

// WithAccess returns a child in which ansible_user, ansible_port and the like default to what access says.
func (s *Scope) WithAccess(access record.Access) *Scope {
	child := s.child()
	access = access.Or(s.world.Access)
	for i, r := range child.stack.sources {
		if _, isFallbacks := r.Scope.(fallbacks); isFallbacks {
			child.stack.sources[i].Scope = fallbacks{child, &access}
		}
	}
	return child
}

func (s *Scope) vars() *jinja.Vars {
	if s.bound == nil {
		engine := s.world.engine()
		if s.trace.session == nil || s.trace.session.Engine() != engine {
			s.trace.session = s.world.newSession(engine)
		}
		s.bound = s.trace.session.Bind(s.stack)
		s.bound.AlsoUserWrote(s.trace.loopWrote)
	}
	s.trace.session.SetContext(cmp.Or(s.trace.ctx, s.world.Context, context.Background()))
	return s.bound
}

// SetContext makes the end of ctx stop the lookups of s, its parents and its children. What was
// being rendered then fails.
func (s *Scope) SetContext(ctx context.Context) {
	s.trace.ctx = ctx
}

// Host returns the host's inventory name, or "" in a scope that has no host.
func (s *Scope) Host() string {
	return s.host.name
}

func (s *Scope) dir() string {
	return cmp.Or(s.task.Dir, s.world.PlaybookDir)
}

// PlayDir returns the directory of the playbook that holds the task's play, or "" outside a play.
func PlayDir(s *Scope) string {
	return s.task.Dir
}

// SearchPath returns the directories in which the task's files are looked for.
func (s *Scope) SearchPath() []string {
	if slices.Contains(s.task.SearchPath, s.dir()) {
		return s.task.SearchPath
	}
	return append(slices.Clip(s.task.SearchPath), s.dir())
}

// Names lists every variable, magic ones included.
func (s *Scope) Names() []string {
	return s.stack.Names()
}

// Has reports whether a variable has a definition, without rendering it.
func (s *Scope) Has(name string) bool {
	_, found := s.stack.Lookup(name)
	return found
}

// Definition returns the definition of a variable that wins, without rendering it.
func (s *Scope) Definition(name string) (any, bool) {
	variable, found := s.stack.Lookup(name)
	return jinja.Plain(variable.Value), found
}

// Bridge returns what runs the Python plugins of the host's project.
func (s *Scope) Bridge() *plugin.Bridge {
	return s.world.Bridge
}
