package source

import (
	"testing"

	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func TestChangingOneRecordLeavesTheOthers(t *testing.T) {
	shared := value.DictOf("limit", "web", "newer", 1)
	put, dropped, bare := &record.Record{Source: shared}, &record.Record{Source: shared}, &record.Record{}
	Limit.Put(put, "db")
	Limit.Drop(dropped)
	Limit.Drop(bare)
	got := value.Repr(value.NewList(shared, put.Source, dropped.Source))
	if want := "[{'limit': 'web', 'newer': 1}, {'limit': 'db', 'newer': 1}, {'newer': 1}]"; got != want || bare.Source != nil {
		t.Errorf("got %s and %v", got, bare.Source)
	}
}
