package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/event"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// maxNamedHosts bounds a list of hosts.
const maxNamedHosts = 10

// Statuses lists the statuses of results, from best to worst.
func Statuses() []record.Status {
	return []record.Status{record.OK, record.Changed, record.Skipped, record.Failed, record.Unreachable}
}

// HostList joins the first few names, in sorted order.
func HostList(hosts []string) string {
	hosts = slices.Sorted(slices.Values(hosts))
	if len(hosts) > maxNamedHosts {
		hosts = append(hosts[:maxNamedHosts], "...")
	}
	return strings.Join(hosts, ", ")
}

// Overall is the one status that describes a host's run.
func Overall(r event.Recap) record.Status {
	switch {
	case r.Status.IsFailure():
		return r.Status
	case r.Changed > 0:
		return record.Changed
	case r.OK == 0 && r.Skipped > 0:
		return record.Skipped
	}
	return record.OK
}

// summary counts the hosts of each status, and names those that failed.
func summary(recaps []event.Recap, name func(hosts []string) string) []line {
	hosts := map[record.Status][]string{}
	for _, r := range recaps {
		hosts[Overall(r)] = append(hosts[Overall(r)], r.Host)
	}
	lines := []line{{}}
	for _, status := range Statuses() {
		if len(hosts[status]) == 0 {
			continue
		}
		text := fmt.Sprintf("%-11s %d of %d hosts", status, len(hosts[status]), len(recaps))
		if status.IsFailure() {
			text += ": " + name(hosts[status])
		}
		lines = append(lines, line{statusColours[status], text})
	}
	return lines
}

// table is Ansible's recap.
func table(recaps []event.Recap) []line {
	width := 0
	for _, r := range recaps {
		width = max(width, len(r.Host))
	}
	lines := []line{{}, {bold, "PLAY RECAP"}}
	for _, r := range recaps {
		lines = append(lines, line{statusColours[Overall(r)], fmt.Sprintf(
			"%-*s : ok=%-4d changed=%-4d unreachable=%-4d failed=%-4d skipped=%-4d rescued=%-4d ignored=%d",
			width, r.Host, r.OK, r.Changed, r.Unreachable, r.Failed, r.Skipped, r.Rescued, r.Ignored)})
	}
	return lines
}
