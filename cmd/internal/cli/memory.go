package cli

import "os"

// ballast returns memory that is never touched, and so never resident, but that the collector
// counts. A stage keeps little and allocates much, and would otherwise collect every few hosts.
func ballast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 24<<20)
}
