package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
)

// collect takes in the command line, then the parts of the files that apply.
func (s *settings) collect(ctx context.Context, options []directive, files [][]directive) error {
	for i := range options {
		s.add(&options[i])
	}
	if err := s.applyAll(ctx, files); err != nil {
		return err
	}
	name, isCanonical, err := s.canonicalName(ctx)
	if err != nil || !isCanonical && !s.wantsFinalPass {
		return err
	}
	s.finalName = name
	return s.applyAll(ctx, files)
}

func (s *settings) applyAll(ctx context.Context, files [][]directive) error {
	for _, file := range files {
		if err := s.apply(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *settings) apply(ctx context.Context, file []directive) (err error) {
	name, active := cmp.Or(s.finalName, s.alias), true
	for i := 0; i < len(file) && err == nil; i++ {
		switch d := &file[i]; {
		case d.key == "host":
			active = Match(d.words, name)
		case d.key == "match":
			active, err = s.matches(ctx, d)
		case !active:
		case d.key == "include":
			err = s.applyIncluded(ctx, d)
		default:
			s.add(d)
		}
	}
	return err
}

func (s *settings) applyIncluded(ctx context.Context, d *directive) error {
	if !d.namesHost() {
		return s.applyAll(ctx, d.included)
	}
	files, err := newReader(s.local).include(d, s.tokens())
	if err != nil {
		return err
	}
	return s.applyAll(ctx, files)
}

// matches reports whether every criterion of a Match line holds.
func (s *settings) matches(ctx context.Context, d *directive) (bool, error) {
	result := true
	for words := d.words; len(words) > 0; words = words[1:] {
		criterion, argument, joined := strings.Cut(words[0], "=")
		criterion, negated := strings.CutPrefix(strings.ToLower(criterion), "!")
		if !joined && !slices.Contains([]string{"all", "canonical", "final"}, criterion) {
			words = words[1:]
			if len(words) == 0 {
				return false, d.errorf("%q has no value", criterion)
			}
			argument = words[0]
		}
		if criterion == "exec" && !result {
			continue
		}
		holds, err := s.holds(ctx, criterion, argument)
		if err != nil {
			return false, d.errorf("%w", err)
		}
		result = result && holds != negated
	}
	return result, nil
}

func (s *settings) holds(ctx context.Context, criterion, argument string) (bool, error) {
	patterns := strings.Split(argument, ",")
	switch criterion {
	case "all":
		return true, nil
	case "canonical", "final":
		s.wantsFinalPass = s.wantsFinalPass || criterion == "final"
		return s.finalName != "", nil
	case "host":
		return Match(strings.Split(strings.ToLower(argument), ","), s.hostName()), nil
	case "originalhost":
		return Match(strings.Split(strings.ToLower(argument), ","), strings.ToLower(s.alias)), nil
	case "user":
		return Match(patterns, s.word("user", s.local.User)), nil
	case "localuser":
		return Match(patterns, s.local.User), nil
	case "tagged":
		tag := s.word("tag", "")
		return Match(patterns, tag) && (tag != "" || argument == ""), nil
	case "sessiontype":
		return Match(patterns, "exec"), nil
	case "version":
		return Match(patterns, s.local.sshVersion(ctx)), nil
	case "command":
		return Match(patterns, "/bin/sh -c ''"), nil // one connection carries many, which all start as Ansible's do
	case "localnetwork":
		return onNetwork(patterns)
	case "exec":
		return s.succeeds(ctx, argument)
	}
	return false, fmt.Errorf("the criterion %q is not supported", criterion)
}

func (s *settings) succeeds(ctx context.Context, command string) (bool, error) {
	line, err := s.shellLine(command)
	if err != nil {
		return false, err
	}
	err = s.local.Command(ctx, line).Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return false, nil
	}
	return err == nil, err
}

func onNetwork(networks []string) (bool, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for _, text := range networks {
		_, network, err := net.ParseCIDR(text)
		if err != nil {
			return false, err
		}
		for _, address := range addresses {
			if own, ok := address.(*net.IPNet); ok && network.Contains(own.IP) {
				return true, nil
			}
		}
	}
	return false, nil
}

// canonicalName returns the host's name after CanonicalizeHostname, and whether that option is on.
func (s *settings) canonicalName(ctx context.Context) (name string, isOn bool, err error) {
	name = s.hostName()
	mode := s.choice("canonicalizehostname", "no", "yes", "always")
	if d := s.unlessNone("canonicalizepermittedcnames"); mode != "no" && d != nil {
		return "", false, d.errorf("it is not supported, and bears on routing")
	}
	_, notAddress := netip.ParseAddr(name)
	if mode == "no" || notAddress == nil || mode == "yes" && (s.jump() != nil || s.unlessNone("proxycommand") != nil) {
		return name, mode != "no", nil
	}
	var candidates []string
	switch domains := s.unlessNone("canonicaldomains"); {
	case strings.HasSuffix(name, "."):
		candidates = []string{name}
	case strings.Count(name, ".") > s.number("canonicalizemaxdots", 1, 0, math.MaxInt32):
		return name, true, nil
	case domains != nil:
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
