package bundle

import (
	_ "embed"
	"encoding/base64"
	"strconv"
	"strings"
)

//go:embed standalone.py
var standalone string

// Standalone returns a Python program that holds a job, as JSON, and its zip if it has one.
func Standalone(job, zip []byte) []byte {
	return []byte(strings.NewReplacer(
		`"@JOB@"`, strconv.QuoteToASCII(string(job)), // what Go quotes in ASCII, Python reads alike
		"@ZIP@", base64.StdEncoding.EncodeToString(zip),
	).Replace(standalone))
}
