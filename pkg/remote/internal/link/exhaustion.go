package link

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/fleetpipe/fleetpipe/internal/diag"
)

// Classify marks an error that is this machine's fault with ErrExhausted.
func Classify(err error) error {
	if IsExhaustion(err) && !errors.Is(err, ErrExhausted) {
		return fmt.Errorf("%w: %w", ErrExhausted, err)
	}
	return err
}

// IsExhaustion reports whether an error comes of a shortage on this machine.
func IsExhaustion(err error) bool {
	if diag.IsAny(err, ErrExhausted, syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.EAGAIN) {
		return true
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		// The resolver keeps only the text of its cause, and takes files that it cannot open for empty.
		return strings.Contains(lookup.Err, syscall.EMFILE.Error()) || outOfDescriptors()
	}
	return outOfPorts(err)
}

func outOfDescriptors() bool {
	probe, err := os.Open(os.DevNull)
	if err != nil {
		return IsExhaustion(err)
	}
	_ = probe.Close()
	return false
}

// outOfPorts looks at IPv4 alone: for IPv6 the same code also means that this machine has no such address.
func outOfPorts(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	if !ok || op.Source != nil || !errors.Is(err, syscall.EADDRNOTAVAIL) {
		return false
	}
	address, ok := op.Addr.(*net.TCPAddr)
	return ok && address.IP.To4() != nil
}

// LeaveRoom refuses a connection the top quarter of the descriptors. Connections would otherwise
// take them all, and their jobs could open no file.
func LeaveRoom(descriptor uintptr) error {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && uint64(descriptor) >= limit.Cur-limit.Cur/4 {
		return fmt.Errorf("%w: %w", ErrExhausted, syscall.EMFILE)
	}
	return nil
}
