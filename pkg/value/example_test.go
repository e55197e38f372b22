package value_test

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func Example() {
	v, _ := value.ParseJSON(`{"z": 1.0, "a": [18446744073709551616, null]}`)
	text, _ := value.AppendJSON(nil, v)
	fmt.Println(string(text))
	fmt.Println(value.Repr(v))
	// Output:
	// {"z":1.0,"a":[18446744073709551616,null]}
	// {'z': 1.0, 'a': [18446744073709551616, None]}
}
