// Package sources runs the plugins that give hosts and variables: inventory plugins and vars plugins.
package sources

import (
	"context"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Client asks plugins, each question once. It is safe for concurrent use.
type Client struct {
	bridge *plugin.Bridge
	mu     *sync.Mutex
	known  map[string]answer // by question
}

type answer struct {
	text   []byte // as [plugin.Marshal] writes it
	value  any
	secret bool
}

// NewClient returns a client that will not ask again what an earlier one has [Client.Kept].
func NewClient(bridge *plugin.Bridge, kept map[string][]byte) Client {
	known := map[string]answer{}
	for question, text := range kept {
		known[question] = answer{text: text}
	}
	return Client{bridge, &sync.Mutex{}, known}
}

// Kept returns the answers so far, by question. Those that drew on a secret must not be stored, and are left out.
func (c Client) Kept() map[string][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := map[string][]byte{}
	for question, answer := range c.known {
		if !answer.secret {
			kept[question] = answer.text
		}
	}
	return kept
}

// ask returns the answer to a question, for which it makes the call if it must.
func (c Client) ask(words []string, call func() (*plugin.Call, error)) (_ answer, err error) {
	question := strings.Join(words, "\x00")
	c.mu.Lock()
	defer c.mu.Unlock()
	found, known := c.known[question]
	if known {
		found.value, err = plugin.Unmarshal(found.text)
		return found, err
	}
	made, err := call()
	if err != nil {
		return answer{}, err
	}
	result, err := c.bridge.Do(context.Background(), made)
	if err != nil {
		return answer{}, err
	}
	text, err := plugin.Marshal(result)
	if err != nil {
		return answer{}, err
	}
	c.known[question] = answer{text: text, secret: made.Secret}
	return answer{text, result, made.Secret}, nil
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
