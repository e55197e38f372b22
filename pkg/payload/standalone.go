package payload

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/pkg/internal/hostpython"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// Script returns a Python program that runs a job wherever it is started, as whoever starts it.
// The job must have been built with [Options.Inline]. Its connection and passwords are left out.
func Script(job *record.Job) ([]byte, error) {
	if len(job.Downloads) > 0 {
		return nil, fmt.Errorf("%s cannot be a script, since it writes to the controller", job.Module)
	}
	embedded := struct {
		record.Job
		RemoteTmp string `json:"remote_tmp"`
	}{*job, remoteTmp(job)}
	embedded.Access, embedded.Defaults = record.Access{}, record.Access{}
	var zip []byte
	if job.Payload != nil {
		payload := *job.Payload
		zip, payload.Data, embedded.Payload = payload.Data, nil, &payload
		if len(zip) == 0 {
			return nil, errors.New("a script needs a job that was built inline")
		}
	}
	text, err := json.Marshal(embedded)
	if err != nil {
		return nil, err
	}
	return hostpython.Standalone(text, zip), nil
}
