package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpipe/fleetpipe/cmd/internal/cli"
	"github.com/fleetpipe/fleetpipe/cmd/internal/report"
	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vars"
)

// explain prints text, or JSON if that was asked for or a filter needs it.
func (c *command) explain(s *cli.Session, stream *vars.Stream) error {
	for r, err := range c.chosen(s, stream, nil) {
		if err != nil {
			return err
		}
		e, err := stream.Explain(r, c.Explain)
		if err != nil {
			return err
		}
		if e.Err != nil && (c.Strict || len(e.Definitions) == 0 || strings.ContainsAny(e.Name, ".[")) { // a path may be mistyped too
			reportUnresolved(s, r.Host, vars.Unresolved{Name: e.Name, Err: e.Err})
			s.Raise(cli.ExitFailed)
		}
		if s.Filtered() || s.Given("output") && c.Format == "json" {
			object := value.DictOf("host", r.Host)
			if c.AllPlays {
				object.Set("play", r.Play)
			}
			object.Update(explanationObject(e))
			err = s.WriteValue(object, value.JSONStyle{})
		} else {
			err = s.WriteText(explanationText(subjectOf(r).String(), e))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func explanationObject(e *vars.Explanation) *value.Dict {
	object := value.DictOf("name", e.Name)
	if e.Err != nil {
		object.Set("error", e.Err.Error())
	} else {
		object.Set("value", e.Value)
	}
	definitions, uses := value.NewList(), value.NewList()
	for i, d := range e.Definitions {
		definitions.Items = append(definitions.Items, value.DictOf(
			"layer", d.Layer, "file", d.Place.File, "line", d.Place.Line, "definition", d.Text, "won", i == len(e.Definitions)-1))
	}
	for _, used := range e.Uses {
		uses.Items = append(uses.Items, explanationObject(used))
	}
	object.Set("definitions", definitions)
	object.Set("uses", uses)
	return object
}

func explanationText(host string, e *vars.Explanation) string {
	var text strings.Builder
	if host != "" {
		text.WriteString(host + ": ")
	}
	fmt.Fprintln(&text, e.Name+outcome(e))
	for i, d := range e.Definitions {
		verdict := "lost"
		if i == len(e.Definitions)-1 {
			verdict = "won "
		}
		fmt.Fprintf(&text, "  %s  %s", verdict, origin(d.Layer, d.Place))
		if d.Text != nil {
			fmt.Fprintf(&text, ": %s", report.JSON(d.Text, value.JSONStyle{}))
		}
		text.WriteByte('\n')
	}
	writeUses(&text, e.Uses, "  ")
	return text.String()
}

func writeUses(text *strings.Builder, uses []*vars.Explanation, indent string) {
	const widest = 100
	for _, used := range uses {
		line := []rune(used.Name + outcome(used))
		if len(line) > widest {
			line = append(line[:widest], []rune("...")...)
		}
		fmt.Fprintf(text, "%suses  %s", indent, string(line))
		if n := len(used.Definitions); n > 0 {
			fmt.Fprintf(text, "  (%s)", origin(used.Definitions[n-1].Layer, used.Definitions[n-1].Place))
		}
		text.WriteByte('\n')
		writeUses(text, used.Uses, indent+"  ")
	}
}

func outcome(e *vars.Explanation) string {
	switch {
	case len(e.Definitions) == 0 && e.Err != nil:
		return " is not defined"
	case e.Err != nil:
		return " is unresolved: " + e.Err.Error()
	case e.Elided:
		return ""
	}
	return " = " + report.JSON(e.Value, value.JSONStyle{})
}

func origin(layer string, place diag.Place) string {
	if place.File == "" {
		return layer
	}
	if here, err := os.Getwd(); err == nil {
		if near, err := filepath.Rel(here, place.File); err == nil && filepath.IsLocal(near) {
			place.File = near
		}
	}
	return layer + ", " + place.String()
}
