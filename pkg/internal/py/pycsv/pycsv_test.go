package pycsv

import (
	"fmt"
	"testing"
)

func TestRows(t *testing.T) {
	plain, strict := Dialect{Delimiter: ","}, Dialect{Delimiter: ",", Strict: true}
	for _, c := range []struct {
		dialect    Dialect
		text, want string
	}{
		{plain, "a,b\r\n\nc,\n", `[["a" "b"] ["c" ""]] <nil>`},
		{plain, `"a,""b""` + "\nc\",d", `[["a,\"b\"\nc" "d"]] <nil>`},
		{plain, `"a"b,c"d", "e"`, `[["ab" "c\"d\"" " \"e\""]] <nil>`},
		{Dialect{Delimiter: "§", SkipInitialSpace: true}, "a§  \"b\"§\tc", `[["a" "b" "\tc"]] <nil>`},
		{strict, "a\n\"b\"c", `[] row 2: a quoted field does not end with its quote`},
		{strict, `"a`, `[] row 1: a quoted field does not end with its quote`},
	} {
		rows, err := c.dialect.Rows(c.text)
		if got := fmt.Sprintf("%q %v", rows, err); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}
