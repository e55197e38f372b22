// Package yamlout writes values as YAML, byte for byte as Ansible does through PyYAML and libyaml,
// or in a portable form that every YAML 1.1 and 1.2 reader takes the same way.
package yamlout

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// FlowStyle says which containers are written on one line, in brackets.
type FlowStyle int

// The values of PyYAML's default_flow_style: false, none and true.
const (
	FlowNever  FlowStyle = iota
	FlowLeaves           // containers that hold only scalars
	FlowAlways
)

// Style is the character that opens a scalar.
type Style byte

// The styles of scalars. One that cannot hold its text gives way to one that can.
const (
	Plain        Style = 0
	SingleQuoted Style = '\''
	DoubleQuoted Style = '"'
	Literal      Style = '|'
	Folded       Style = '>'
)

// Options are the choices of PyYAML's dump. The zero value writes block style, in the dicts' order.
type Options struct {
	Indent        int // from 2 to 9; anything else is 2
	Width         int // where long lines fold; 0 is 80, and below 0 is never
	Flow          FlowStyle
	Style         Style
	LineBreak     string // "\n" if empty
	Version       string // of a %YAML directive
	SortKeys      bool
	ASCII         bool // escape everything else
	ExplicitStart bool
	ExplicitEnd   bool
	Canonical     bool
	NoAliases     bool // repeat a container that occurs twice
	MaxSize       int  // in bytes; 0 is no limit
	// Replace, if set, gives what is written in place of a value, such as the sealed form of an opened vault value.
	Replace func(v any) any

	portable bool
}

const maxDepth = 500

// Portable writes v in block style and in its own order, with no anchors, tags or folded lines.
// As in JSON, a date, bytes, a template and a sealed value appear as their text.
func Portable(v any) ([]byte, error) {
	return Options{Width: -1, NoAliases: true, portable: true}.Dump(v)
}

// Dump writes v as one document. A Sealed value gets the tag !vault, and Unsafe text !unsafe.
func (o Options) Dump(v any) ([]byte, error) {
	return o.dump(v, nil)
}

// Lazy stands for a dict that is made only for the moment that it is needed, perhaps twice.
// It may be a value in a dict, and is never written as an alias.
type Lazy func() *value.Dict

// Write is Dump to a stream, which holds little of the text at a time.
func (o Options) Write(stream io.Writer, v any) error {
	rest, err := o.dump(v, stream)
	if err == nil {
		_, err = stream.Write(rest)
	}
	return err
}

func (o Options) dump(v any, stream io.Writer) ([]byte, error) {
	if o.Indent < 2 || o.Indent > 9 {
		o.Indent = 2
	}
	if o.Width < 0 {
		o.Width = math.MaxInt
	} else if o.Width <= 2*o.Indent {
		o.Width = 80
	}
	o.LineBreak = cmp.Or(o.LineBreak, "\n")
	w := writer{Options: o, stream: stream, margin: noMargin, afterSpace: true, inIndent: true}
	if !o.NoAliases {
		w.anchors = anchors{names: map[any]string{}, written: map[any]bool{}}
		w.anchors.find(v, o.SortKeys, 0)
	}
	w.document(v)
	if w.err != nil {
		return nil, w.err
	}
	return w.out, nil
}

const noMargin = -1

// writer lays text out. The first error sticks.
type writer struct {
	Options
	out        []byte
	stream     io.Writer // nil if out keeps everything
	err        error
	anchors    anchors
	column     int
	margin     int  // the column at which a continued line starts
	afterSpace bool // the next token needs no space before it
	inIndent   bool // the line so far holds only indentation and the marks of block entries
	inFlow     bool
	openEnded  bool // the last block scalar keeps its final blank lines
	depth      int
}

func (w *writer) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

func (w *writer) flushIfFull() {
	const chunkSize = 64 << 10
	if w.stream != nil && w.err == nil && len(w.out) >= chunkSize {
		_, w.err = w.stream.Write(w.out)
		w.out = w.out[:0]
	}
}

func (w *writer) document(v any) {
	if w.Version != "" {
		w.token("%YAML " + w.Version)
		w.startLine()
	}
	if w.ExplicitStart || w.Canonical || w.Version != "" {
		w.token("---")
	}
	if w.Canonical {
		w.startLine()
	}
	w.node(v, asItem)
	w.startLine()
	if w.ExplicitEnd || w.openEnded && !w.portable {
		w.token("...")
		w.startLine()
	}
}

// attach writes ASCII text right after what precedes it.
func (w *writer) attach(text string) {
	w.out = append(w.out, text...)
	w.column += len(text)
	w.afterSpace, w.inIndent = false, false
}

// token writes ASCII text, apart from what precedes it.
func (w *writer) token(text string) {
	if !w.afterSpace {
		w.attach(" ")
	}
	w.attach(text)
}

// entryMark writes the -, ? or : of a block entry, after which a nested block may start on the same line.
func (w *writer) entryMark(mark string) {
	w.startLine()
	w.token(mark)
	w.inIndent = true
}

func (w *writer) lineBreak() {
	w.out = append(w.out, w.LineBreak...)
	w.column, w.afterSpace, w.inIndent = 0, true, true
}

// startLine moves to the margin, on a new line unless this one is still open for it.
func (w *writer) startLine() {
	margin := max(w.margin, 0)
	if !w.inIndent || w.column > margin || w.column == margin && !w.afterSpace {
		w.lineBreak()
	}
	for ; w.column < margin; w.column++ {
		w.out = append(w.out, ' ')
	}
	w.afterSpace = true
}
