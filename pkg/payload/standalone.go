package payload

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/record"
)

//go:embed standalone.py
var standalone string

// Script returns a Python program that runs a job wherever it is started, as whoever starts it.
// The job must have been built with [Options.Inline]. Its connection and passwords are left out.
func Script(job *record.Job) ([]byte, error) {
	if len(job.Downloads) > 0 {
		return nil, fmt.Errorf("%s cannot be a script, since it writes to the controller", job.Module)
	}
	embedded := struct {
		record.Job
		RemoteTmp string `json:"remote_tmp"`
	}{*job, cmp.Or(job.Access.Or(job.Defaults).Connection.RemoteTmp, "~/.ansible/tmp")}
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
	// What Go quotes in ASCII, Python reads alike.
	return []byte(strings.NewReplacer(
		`"@JOB@"`, strconv.QuoteToASCII(string(text)),
		"@ZIP@", base64.StdEncoding.EncodeToString(zip),
	).Replace(standalone)), nil
}
