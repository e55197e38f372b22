// Package sources runs the plugins that give hosts and variables: inventory plugins and vars plugins.
package sources

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Answers holds what plugins have answered, so that a later stage need not run them.
// The zero value is empty, and it is safe for concurrent use.
type Answers struct {
	mu     sync.Mutex
	kept   map[string][]byte // by question
	secret bool
}

// Keep adds an answer.
func (a *Answers) Keep(question string, answer []byte, secret bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kept == nil {
		a.kept = map[string][]byte{}
	}
	a.kept[question], a.secret = answer, a.secret || secret
}

// All returns the answers by question, and whether any of them drew on a secret.
func (a *Answers) All() (answers map[string][]byte, secret bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.kept), a.secret
}

func (a *Answers) to(question string) (answer []byte, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer, known = a.kept[question]
	return answer, known
}

// Client asks plugins, each question once. With no Bridge it has only the answers that were kept.
type Client struct {
	Bridge  *plugin.Bridge
	Answers *Answers
}

// ask returns the answer to a question, for which it makes the call if it must.
func (c Client) ask(question string, call func() *plugin.Call) (answer any, secret bool, err error) {
	if kept, known := c.Answers.to(question); known {
		return readAnswer(kept)
	}
	if c.Bridge == nil {
		return nil, false, nil
	}
	made := call()
	if answer, err = c.Bridge.Do(context.Background(), made); err != nil {
		return nil, false, err
	}
	kept, err := plugin.Marshal(value.DictOf("answer", answer, "secret", made.Secret))
	if err != nil {
		return nil, false, err
	}
	c.Answers.Keep(question, kept, made.Secret)
	return answer, made.Secret, nil
}

func readAnswer(kept []byte) (answer any, secret bool, err error) {
	parsed, err := plugin.Unmarshal(kept)
	if err != nil {
		return nil, false, fmt.Errorf("reading what a plugin gave earlier: %w", err)
	}
	fields, _ := parsed.(*value.Dict)
	answer, _ = fields.Get("answer")
	return answer, value.Field[bool](fields, "secret"), nil
}

// definitions returns a plugin's variables as a file would have them. Text that the plugin did not mark as
// trusted may be anyone's, so it is neither a template nor text that a condition may evaluate.
func definitions(vars *value.Dict, file string) *value.Dict {
	marked, _ := value.MapLeaves(vars, func(leaf any) any {
		switch leaf := leaf.(type) {
		case string:
			return value.Unsafe(leaf)
		case *value.Template:
			return value.Trusted(leaf.Source, file, 0)
		}
		return leaf
	}).(*value.Dict)
	return marked
}

// dicts returns the dicts in a list.
func dicts(list any) []*value.Dict {
	items, _ := value.Items(list)
	found := make([]*value.Dict, len(items))
	for i, item := range items {
		found[i], _ = item.(*value.Dict)
	}
	return found
}

func textsAt(dict *value.Dict, key string) []string {
	list, _ := dict.Get(key)
	items, _ := value.Items(list)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Str(item)
	}
	return texts
}
