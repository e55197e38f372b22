package playbook

import (
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pyvalue"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// Selection is what --tags and --skip-tags ask for.
type Selection struct {
	Only, Skip []string
}

// admits applies the selection, with the special tags all, always, never, tagged and untagged.
func (s Selection) admits(tags []string) bool {
	if len(tags) == 0 {
		tags = []string{"untagged"}
	}
	has := func(tag string) bool { return slices.Contains(tags, tag) }
	tagged := !slices.Equal(tags, []string{"untagged"})

	wanted := has("always") || slices.ContainsFunc(s.Only, has) ||
		!has("never") && (len(s.Only) == 0 || slices.Contains(s.Only, "all") || tagged && slices.Contains(s.Only, "tagged"))
	if slices.Contains(s.Skip, "all") {
		return wanted && has("always") && !slices.Contains(s.Skip, "always")
	}
	return wanted && !slices.ContainsFunc(s.Skip, has) && (!tagged || !slices.Contains(s.Skip, "tagged"))
}

// selects works out a task's tags and reports whether it runs. Handlers ignore tags.
func (x *expander) selects(t *Task) (bool, error) {
	if t.handlers {
		return true, nil
	}
	var nameable []string
	for _, setting := range t.Keywords["tags"] {
		tags, err := x.tagsOf(setting.Value, t.Context)
		if err != nil {
			return false, setting.Place.WrapUnplaced(err)
		}
		for _, tag := range tags {
			t.Tags, nameable = append(t.Tags, value.Str(tag)), append(nameable, x.nameOfTag(tag, setting.Place))
		}
	}
	slices.Sort(t.Tags)
	t.Tags = slices.Compact(t.Tags)
	return x.tags.admits(slices.Compact(nameable)), nil
}

// nameOfTag returns what a flag must say to select a tag. As in Ansible, nothing selects a number.
func (x *expander) nameOfTag(tag any, at diag.Place) string {
	name := value.Str(tag)
	if _, isNumber := tag.(int); !isNumber {
		return name
	}
	if slices.Contains(x.tags.Only, name) || slices.Contains(x.tags.Skip, name) {
		x.world.Files().Warn(at.Errorf("the tag %s is a number, which --tags and --skip-tags never match", name).Error(), "hint", "put it in quotes")
	}
	return "," + name // flags are split at commas
}

func (x *expander) tagsOf(definition any, c Context) ([]any, error) {
	if value.NeedsRendering(definition) {
		s, err := x.scope(c)
		if err != nil {
			return nil, err
		}
		if definition, err = s.Render(definition); err != nil {
			return nil, err
		}
	}
	if text, isText := definition.(string); isText {
		return each.Map(strings.Split(text, ","), func(tag string) any { return strings.TrimSpace(tag) }), nil
	}
	return each.Concat(pyvalue.AsList(definition), pyvalue.AsList), nil
}
