package playbook

import (
	"slices"
	"strings"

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
	for _, setting := range t.Keywords["tags"] {
		tags, err := x.tagsOf(setting.Value, t.Context)
		if err != nil {
			return false, placed(setting.Place, err)
		}
		t.Tags = append(t.Tags, tags...)
	}
	slices.Sort(t.Tags)
	t.Tags = slices.Compact(t.Tags)
	return x.tags.admits(t.Tags), nil
}

func (x *expander) tagsOf(definition any, c Context) ([]string, error) {
	if value.NeedsRendering(definition) {
		s, err := x.scope(c)
		if err != nil {
			return nil, err
		}
		if definition, err = s.Render(definition); err != nil {
			return nil, err
		}
	}
	var tags []string
	if text, isText := definition.(string); isText {
		for tag := range strings.SplitSeq(text, ",") {
			tags = append(tags, strings.TrimSpace(tag))
		}
		return tags, nil
	}
	for _, item := range listOf(definition) {
		tags = append(tags, texts(item)...)
	}
	return tags, nil
}
