package hostname

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
)

// MaxHosts bounds the hosts of one range, and of a whole inventory.
const MaxHosts = 1_000_000

const (
	letters   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	rangeHint = "a range looks like web[1:20], web[01:20:2] or db-[a:f]"
	// maxRangedName is well above the 253 bytes of a domain name.
	maxRangedName = 512
)

var errTooMany = fmt.Errorf("it gives more than the limit of %d hosts", MaxHosts)

// span is one range, and the text before it.
type span struct {
	prefix             string
	first, step, count int
	width              int // of a number padded with zeros
	ofLetters          bool
}

// Expand returns the names that a pattern such as web[01:03].example.com stands for.
func Expand(pattern string) ([]string, error) {
	spans, suffix, err := parseSpans(pattern)
	if err != nil {
		return nil, fmt.Errorf("bad range in %.80q: %w", pattern, err)
	}
	names := []string{""}
	for _, s := range spans {
		longer := make([]string, 0, len(names)*s.count)
		for _, name := range names {
			for i := range s.count {
				longer = append(longer, name+s.prefix+s.item(i))
			}
		}
		names = longer
	}
	return each.Map(names, func(name string) string { return name + suffix }), nil
}

func parseSpans(pattern string) (spans []span, suffix string, err error) {
	for total, rest := 1, pattern; ; {
		prefix, opened, found := strings.Cut(rest, "[")
		if !found {
			return spans, rest, nil
		}
		inside, after, closed := strings.Cut(opened, "]")
		if !closed {
			return nil, "", diag.WithHint(errors.New("the [ is never closed"), rangeHint)
		}
		if len(pattern) > maxRangedName {
			return nil, "", fmt.Errorf("the name is longer than the limit of %d bytes", maxRangedName)
		}
		s, err := parseSpan(inside)
		if err != nil {
			return nil, "", err
		}
		total *= s.count
		if total > MaxHosts {
			return nil, "", errTooMany
		}
		s.prefix = prefix
		spans, rest = append(spans, s), after
	}
}

func parseSpan(inside string) (span, error) {
	bounds := strings.Split(inside, ":")
	if isIPv6(inside) && len(bounds) > 3 {
		return span{}, diag.WithHint(errors.New("an IPv6 address has brackets only before a port"), "write 2001:db8::1 or [2001:db8::1]:22")
	}
	if len(bounds) < 2 || len(bounds) > 3 || bounds[1] == "" {
		return span{}, diag.WithHint(errors.New("want [FIRST:LAST] or [FIRST:LAST:STEP]"), rangeHint)
	}
	s := span{step: 1}
	if len(bounds) == 3 {
		if s.step, _ = strconv.Atoi(strings.TrimSpace(bounds[2])); s.step < 1 {
			return span{}, errors.New("the step must be a number above 0")
		}
	}
	last, err := s.readBounds(cmp.Or(bounds[0], "0"), bounds[1])
	if err != nil {
		return span{}, err
	}
	if last < s.first {
		return span{}, diag.WithHint(errors.New("it runs backwards, so it gives no hosts"), "put the lower end first")
	}
	steps := uint(last-s.first) / uint(s.step)
	if steps >= MaxHosts {
		return span{}, errTooMany
	}
	s.count = int(steps) + 1
	return s, nil
}

func (s *span) readBounds(from, to string) (last int, err error) {
	if s.first, last = letterIndex(from), letterIndex(to); s.first >= 0 && last >= 0 {
		s.ofLetters = true
		return last, nil
	}
	if len(from) > 1 && from[0] == '0' {
		if s.width = len(from); len(to) != s.width {
			return 0, errors.New("ends that are padded with zeros must be equally long")
		}
	}
	if s.first, err = strconv.Atoi(strings.TrimSpace(from)); err == nil {
		last, err = strconv.Atoi(strings.TrimSpace(to))
	}
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errTooMany
	case err != nil:
		return 0, diag.WithHint(errors.New("the ends must be two numbers or two single letters"), rangeHint)
	}
	return last, nil
}

func (s *span) item(i int) string {
	n := s.first + i*s.step
	if s.ofLetters {
		return letters[n : n+1]
	}
	digits := strconv.Itoa(n)
	return strings.Repeat("0", max(s.width-len(digits), 0)) + digits
}

func letterIndex(text string) int {
	if len(text) != 1 {
		return -1
	}
	return strings.Index(letters, text)
}
