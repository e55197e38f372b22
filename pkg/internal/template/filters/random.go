package filters

import (
	"errors"
	"math/big"

	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyrandom"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func randomFilters() table {
	return table{
		"random":  lazy("?start ?step ?seed", random),
		"shuffle": lazy("?seed", shuffle),
	}
}

func newRandom(c *jinja.Call, seed any) (*pyrandom.Rand, error) {
	if seed == nil {
		c.MarkVolatile()
	}
	return pyrandom.New(seed)
}

func random(c *jinja.Call, in any) (any, error) {
	source, err := newRandom(c, c.Arg(2, nil))
	if err != nil {
		return nil, err
	}
	if end, ok := jinja.AsBig(in); ok {
		return randomInRange(c, source, end)
	}
	items, err := c.Elements(in)
	switch {
	case err != nil || jinja.IsMapping(in):
		return nil, errors.New("want a whole number or a sequence, not " + value.TypeName(in))
	case c.Bool(0, false) || c.Bool(1, false):
		return nil, errors.New("start and step go only with a whole number")
	case len(items) == 0:
		return nil, errors.New("there is nothing to choose from")
	}
	return c.Resolve(items[source.Below(len(items))])
}

func randomInRange(c *jinja.Call, source *pyrandom.Rand, end *big.Int) (any, error) {
	bounds := []*big.Int{big.NewInt(0), big.NewInt(1)}
	for i := range bounds {
		if given, ok := jinja.AsBig(c.Arg(i, nil)); c.Bool(i, false) {
			bounds[i] = given
			if !ok {
				return nil, wrongType("whole numbers for start and step", c.Arg(i, nil))
			}
		}
	}
	start, step := bounds[0], bounds[1]
	span := new(big.Int).Sub(end, start)
	if span.Sign() != step.Sign() {
		return nil, errors.New("the range is empty")
	}
	count, rest := span.QuoRem(span, step, new(big.Int))
	if rest.Sign() != 0 {
		count.Add(count, big.NewInt(1))
	}
	drawn := source.BelowBig(count)
	return value.Int(drawn.Add(start, drawn.Mul(drawn, step))), nil
}

// shuffle, like Ansible's, returns what it cannot shuffle as it is, and takes a false seed as none.
func shuffle(c *jinja.Call, in any) (any, error) {
	items, err := c.Elements(in)
	if err != nil {
		return in, nil //nolint:nilerr // see above
	}
	shuffled := value.ListOf(items)
	if source, err := newRandom(c, onlyIf(c.Bool(0, false), c.Arg(0, nil))); err == nil {
		source.Shuffle(shuffled.Items)
	}
	return shuffled, nil
}
