package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/pkg/play"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// listing holds the flags that look at a playbook without running it.
type listing struct {
	SyntaxCheck bool `action:"" group:"Looking" help:"Check the playbook, its roles and its modules, and run nothing."`
	ListHosts   bool `action:"" group:"Looking" help:"List each play's hosts, and run nothing."`
	ListTasks   bool `action:"" group:"Looking" help:"List the tasks that the tags select, and run nothing."`
	ListTags    bool `action:"" group:"Looking" help:"List the tags of those tasks, and run nothing."`
}

func (l listing) isListing() bool {
	return l != listing{}
}

func (l listing) list(s *cli.Session, playbook *play.Playbook, asText bool) error {
	if l == (listing{SyntaxCheck: true}) {
		return nil
	}
	outlines, err := playbook.Outline(l.ListHosts)
	if err != nil {
		return err
	}
	for _, outline := range outlines {
		if asText {
			err = s.WriteText("PLAY [" + outline.Name + "]\n")
		}
		for _, row := range l.rows(outline) {
			if asText {
				err = s.WriteText("  " + row.text + "\n")
			} else {
				err = s.WriteValue(value.DictOf(append([]any{"play", outline.Name}, row.fields...)...), value.JSONStyle{})
			}
		}
	}
	return err // stdout repeats its first error
}

// row is one line of a listing, in both forms.
type row struct {
	text   string
	fields []any // names and values in turn
}

func (l listing) rows(outline play.Outline) (rows []row) {
	for _, host := range outline.Hosts {
		rows = append(rows, row{"host " + host, []any{"host", host}})
	}
	var tags []string
	for _, task := range outline.Tasks {
		tags = append(tags, task.Tags...)
		if l.ListTasks {
			text := "task " + task.Name
			if len(task.Tags) > 0 {
				text += fmt.Sprintf("  (tags: %s)", strings.Join(task.Tags, ", "))
			}
			rows = append(rows, row{text, []any{"task", task.Name, "module", task.Module, "tags", value.ListOf(task.Tags)}})
		}
	}
	if l.ListTags {
		slices.Sort(tags)
		for _, tag := range slices.Compact(tags) {
			rows = append(rows, row{"tag  " + tag, []any{"tag", tag}})
		}
	}
	return rows
}
