package record_test

import (
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func Example() {
	r := &record.Record{Host: "oak"}
	r.Define("port", 80)
	r.Define("url", value.Trusted("http://oak:{{ port }}", "", 0))
	object, _ := r.Dict()
	line, _ := value.AppendJSON(nil, object)
	fmt.Println(string(line))
	// Output: {"host":"oak","vars":{"port":80},"templates":{"url":"http://oak:{{ port }}"}}
}
