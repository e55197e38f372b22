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
	write := writeJSON
	if asText {
		write = writeText
	}
	for _, outline := range outlines {
		if err := write(s, outline.Name, l.rows(outline)); err != nil {
			return err
		}
	}
	return nil
}

func writeJSON(s *cli.Session, playName string, rows []row) error {
	for _, row := range rows {
		object := value.DictOf("play", playName)
		object.Update(row.fields)
		if err := s.WriteValue(object, value.JSONStyle{}); err != nil {
			return err
		}
	}
	return nil
}

func writeText(s *cli.Session, playName string, rows []row) error {
	lines := []string{"PLAY [" + playName + "]"}
	for _, row := range rows {
		lines = append(lines, "  "+row.text)
	}
	return s.WriteText(strings.Join(lines, "\n") + "\n")
}

// row is one line of a listing, in both forms.
type row struct {
	text   string
	fields *value.Dict
}

func (l listing) rows(outline play.Outline) (rows []row) {
	for _, host := range outline.Hosts {
		rows = append(rows, row{"host " + host, value.DictOf("host", host)})
	}
	var tags []string
	for _, task := range outline.Tasks {
		tags = append(tags, task.Tags...)
		if l.ListTasks {
			text := "task " + task.Name
			if len(task.Tags) > 0 {
				text += fmt.Sprintf("  (tags: %s)", strings.Join(task.Tags, ", "))
			}
			rows = append(rows, row{text, value.DictOf("task", task.Name, "module", task.Module, "tags", value.ListOf(task.Tags))})
		}
	}
	if l.ListTags {
		slices.Sort(tags)
		for _, tag := range slices.Compact(tags) {
			rows = append(rows, row{"tag  " + tag, value.DictOf("tag", tag)})
		}
	}
	return rows
}
