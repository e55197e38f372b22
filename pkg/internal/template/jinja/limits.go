package jinja

import "strings"

// The limits that make a runaway template fail alone and quickly. docs/limits.md states them.
const (
	MaxText    = 64 << 20  // bytes in one text
	MaxItems   = 2_000_000 // elements in one list
	MaxIntBits = 1 << 16   // bits in one integer

	maxSteps           = 20_000_000 // for one variable, with all that it draws on
	maxDepth           = 10_000     // variables, macros and includes inside each other
	maxNesting         = 500        // of the syntax in one template, and of containers in one value
	maxKeyDepth        = 8          // of tuples in one dict key
	maxIntDigits       = 4300       // in a literal, as in Python
	bytesPerStep       = 32
	comparisonsPerStep = 8
	fileDepth          = 50 // what a template file counts for against maxDepth
)

// CheckText refuses a text of more than MaxText bytes.
func CheckText(bytes int) error {
	if bytes > MaxText || bytes < 0 {
		return errorf(KindLimit, "text would pass the limit of %d MiB", MaxText>>20)
	}
	return nil
}

// JoinText is strings.Join, within the limit on text.
func JoinText(parts []string, separator string) (string, error) {
	size := len(separator) * max(len(parts)-1, 0)
	for _, part := range parts {
		size += len(part)
	}
	if err := CheckText(size); err != nil {
		return "", err
	}
	return strings.Join(parts, separator), nil
}

// ReplaceText is strings.Replace, within the limit on text.
func ReplaceText(text, old, replacement string, count int) (string, error) {
	if growth := len(replacement) - len(old); growth > 0 {
		found := strings.Count(text, old)
		if count >= 0 {
			found = min(found, count)
		}
		if err := CheckText(len(text) + found*growth); err != nil {
			return "", err
		}
	}
	return strings.Replace(text, old, replacement, count), nil
}

// CheckItems refuses a list of more than MaxItems elements.
func CheckItems(n int) error {
	if n > MaxItems || n < 0 {
		return errorf(KindLimit, "list would pass the limit of %d items", MaxItems)
	}
	return nil
}

func checkIntBits(bits int) error {
	if bits > MaxIntBits {
		return errorf(KindLimit, "integer would pass the limit of %d bits", MaxIntBits)
	}
	return nil
}

func checkNesting(depth int) error {
	if depth > maxNesting {
		return errorf(KindRecursion, "value contains itself, or is nested more than %d deep", maxNesting)
	}
	return nil
}

// Spend charges work against the step limit.
func (s *Session) Spend(steps int) error {
	s.steps += steps
	if s.steps > maxSteps {
		return errorf(KindLimit, "template passed the limit of %d steps", maxSteps)
	}
	return nil
}

// ranAway reports whether a leaf that took so many steps is itself to blame for a fatal error,
// rather than the templates around it, which share its limits on steps and depth.
func (s *Session) ranAway(fatal error, steps int) bool {
	kind := KindOf(fatal)
	return kind != KindStopped && (steps > maxSteps/2 || kind == KindLimit && s.steps <= maxSteps)
}

func (s *Session) spendText(bytes int) error {
	if err := CheckText(bytes); err != nil {
		return err
	}
	return s.Spend(bytes / bytesPerStep)
}

func (s *Session) spendItems(n int) error {
	if err := CheckItems(n); err != nil {
		return err
	}
	return s.Spend(n)
}

// descend guards the Go stack. The caller defers ascend with the same weight, whatever the result.
func (s *Session) descend(weight int) error {
	s.depth += weight
	if s.depth > maxDepth {
		return &kindError{KindRecursion, errTooDeep}
	}
	return s.Spend(weight)
}

func (s *Session) ascend(weight int) { s.depth -= weight }

// product multiplies two sizes, and gives a size past every limit where that would overflow.
func product(a, b int) int {
	const huge = 1 << 30
	if a != 0 && b > huge/a {
		return huge
	}
	return a * b
}
