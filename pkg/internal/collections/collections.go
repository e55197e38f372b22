// Package collections forwards to package content for its last user, the zip builder.
package collections

import "github.com/fleetpipe/fleetpipe/pkg/internal/content"

// Builtin is [content.Builtin].
const Builtin = content.Builtin

// Split is [content.Split].
func Split(name string) (collection, rest string, ok bool) { return content.Split(name) }

// Installation is the index under the zip builder's names.
type Installation struct{ *content.Index }

// Dir is [content.Index.Collection].
func (in Installation) Dir(name string) (string, bool) { return in.Collection(name) }
