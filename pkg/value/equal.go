package value

import (
	"math"
	"math/big"
	"slices"
)

// Truthy is Python's bool(v).
func Truthy(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case Unsafe:
		return v != ""
	case Bytes:
		return v != ""
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case *Dict:
		return v.Len() > 0
	}
	return true
}

// Equal is Python's a == b. Two templates are equal when their text is.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case bool, int, float64, *big.Int:
		return equalNumbers(a, b)
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || slices.EqualFunc(a.Items, b.Items, Equal))
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Dict:
		b, ok := b.(*Dict)
		return ok && (a == b || equalDicts(a, b))
	case Date:
		b, ok := b.(Date)
		return ok && a.Equal(b.Time)
	case DateTime:
		b, ok := b.(DateTime)
		return ok && a.Zoned == b.Zoned && a.Equal(b.Time)
	case *Template:
		b, ok := b.(*Template)
		return ok && a.Source == b.Source
	}
	return a == b
}

func equalDicts(a, b *Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		if other, ok := b.Get(a.entries[i].id); !ok || !Equal(a.entries[i].value, other) {
			return false
		}
	}
	return true
}

func equalNumbers(a, b any) bool {
	if a, ok := a.(int); ok {
		if b, ok := b.(int); ok {
			return a == b
		}
	}
	x, y := exactly(a), exactly(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}

// exactly widens a number without rounding. It returns nil for NaN and for what is not a number.
func exactly(v any) *big.Float {
	switch v := v.(type) {
	case bool:
		return exactly(boolToInt(v))
	case int:
		return new(big.Float).SetInt64(int64(v))
	case *big.Int:
		return new(big.Float).SetInt(v)
	case float64:
		if !math.IsNaN(v) {
			return big.NewFloat(v)
		}
	}
	return nil
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
