// Package pasted finds what copying from a web page or a chat leaves in YAML and JSON. A parser
// stumbles over it on a later line, or reads on and gives another value.
package pasted

import (
	"bytes"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

const noBreak = "\u00a0"

// Fault returns the likely reason why text does not parse, or nil.
func Fault(text []byte, file string) error {
	// An indented fence may be part of a block of text.
	if at := regexp.MustCompile("(?m)^(```|~~~)").FindIndex(text); at != nil {
		return Fence(diag.Place{File: file, Line: 1 + bytes.Count(text[:at[0]], []byte("\n"))})
	}
	return NoBreakSpace(text, file)
}

// Fence returns the error for a line that opens or closes a block of code in Markdown.
func Fence(at diag.Place) error {
	return diag.WithHint(at.Errorf("this line is a Markdown fence"), "keep only what is between the fences")
}

// NoBreakSpace returns an error for the first key that has a no-break space after its colon, or nil.
// The same characters inside a text do not count.
func NoBreakSpace(text []byte, file string) error {
	if !bytes.Contains(text, []byte(":"+noBreak)) {
		return nil
	}
	// With ordinary spaces, a mark before the colon ends up in a key only if there was one.
	const mark = "\U0010FFF2"
	mended := regexp.MustCompile(`["']?:`+noBreak).ReplaceAll(text, []byte(mark+"$0"))
	var root yaml.Node
	if yaml.Unmarshal(bytes.ReplaceAll(mended, []byte(noBreak), []byte(" ")), &root) == nil {
		if key := keyEndingIn(mark, &root); key != nil {
			err := diag.Place{File: file, Line: key.Line}.Errorf("a no-break space follows the key's colon")
			return diag.WithHint(err, "replace it with an ordinary space")
		}
	}
	return nil
}

func keyEndingIn(mark string, node *yaml.Node) *yaml.Node {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && strings.HasSuffix(child.Value, mark) {
			return child
		}
		if key := keyEndingIn(mark, child); key != nil {
			return key
		}
	}
	return nil
}
