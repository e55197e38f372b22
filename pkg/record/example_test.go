package record_test

import (
	"encoding/json"
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func Example() {
	r := &record.Record{Host: "oak"}
	r.Define("port", 80)
	r.Define("url", value.Trusted("http://oak:{{ port }}", "", 0))
	line, _ := json.Marshal(r)
	fmt.Println(string(line))
	// Output: {"host":"oak","vars":{"port":80},"templates":{"url":"http://oak:{{ port }}"}}
}
