package cli

import (
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	"github.com/fleetpipe/fleetpipe/cmd/internal/jq"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Output is the mix-in for turning records into something else on their way out.
type Output struct {
	JQ           string `name:"jq" group:"Output" placeholder:"EXPR" help:"Map each record through a jq expression."`
	Slurp        bool   `group:"Output" action:"" help:"Give --jq all records as one array."`
	RawOutput    bool   `short:"r" group:"Output" help:"Print the strings that --jq gives without quotes."`
	Arg          jqArgs `group:"Output" placeholder:"NAME VALUE" secret:"" help:"Set $$NAME for --jq. Repeatable."`
	Template     string `group:"Output" xor:"template" placeholder:"TEXT" help:"Print each record through a pongo2 template."`
	TemplateFile string `group:"Output" xor:"template" placeholder:"FILE" help:"Render a pongo2 template once, over 'records'."`
}

func (o *Output) output() *Output { return o }

// jqArgs holds NAME=VALUE pairs, typed either like that or as jq's two words.
type jqArgs []string

// Decode reads one --arg.
func (a *jqArgs) Decode(ctx *kong.DecodeContext) error {
	var pair, second string
	if err := ctx.Scan.PopValueInto("name", &pair); err != nil {
		return err
	}
	if !strings.Contains(pair, "=") {
		if err := ctx.Scan.PopValueInto("value", &second); err != nil {
			return err
		}
		pair += "=" + second
	}
	*a = append(*a, pair)
	return nil
}

// HasTemplate reports whether either of the template flags is given.
func (o *Output) HasTemplate() bool {
	return o.Template != "" || o.TemplateFile != ""
}

// Condition compiles a flag's jq expression, with the names of --arg, into a test of results that is safe for concurrent use.
// It returns nil for no expression.
func (o *Output) Condition(flag, expression string) (func(*value.Dict) (bool, error), error) {
	if expression == "" {
		return nil, nil
	}
	query, err := jq.Compile(flag, expression, o.Arg)
	var mutex sync.Mutex
	return func(result *value.Dict) (bool, error) {
		// ".result.rc > 1", as one writes it for --jq, must not compare null and so clear every failure.
		object := value.DictOf("result", result)
		object.Update(result)
		mutex.Lock()
		defer mutex.Unlock()
		return query.Holds(object)
	}, err
}
