package sshconfig

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"strings"
)

// canonicalName returns the host's name after CanonicalizeHostname, and whether that option is on.
func (s *settings) canonicalName(ctx context.Context) (name string, isOn bool, err error) {
	name = s.hostName()
	mode := s.choice("canonicalizehostname", "no", "yes", "always")
	if d := s.first("canonicalizepermittedcnames"); mode != "no" && d != nil && !strings.EqualFold(d.text, "none") {
		return "", false, d.errorf("it is not supported, and bears on routing")
	}
	_, notAddress := netip.ParseAddr(name)
	if mode == "no" || notAddress == nil || mode == "yes" && (s.jump() != nil || s.proxyCommand() != nil) {
		return name, mode != "no", nil
	}
	var candidates []string
	switch domains := s.first("canonicaldomains"); {
	case strings.HasSuffix(name, "."):
		candidates = []string{name}
	case strings.Count(name, ".") > s.number("canonicalizemaxdots", 1, 0, math.MaxInt32):
		return name, true, nil
	case domains != nil && !strings.EqualFold(domains.text, "none"):
		for _, domain := range domains.words {
			candidates = append(candidates, name+"."+strings.ToLower(strings.TrimSuffix(domain, "."))+".")
		}
	}
	for _, candidate := range candidates {
		if _, err := s.local.LookupHost(ctx, candidate); err == nil {
			return strings.TrimSuffix(candidate, "."), true, nil
		}
	}
	if !s.flag("canonicalizefallbacklocal", true) {
		return "", true, fmt.Errorf("%s is in none of the CanonicalDomains, and CanonicalizeFallbackLocal is off", name)
	}
	return name, true, nil
}
