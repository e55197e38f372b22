// Package phrase holds the short texts of results that playbooks match on. They are interface:
// each is what Ansible registers, or the part of it that conditions look for.
package phrase

// NoTraceback is what Ansible registers as "exception" for every failure, unless told to keep tracebacks.
const NoTraceback = "(traceback unavailable)"
