package diag

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestPlaceAndHintSurviveWrapping(t *testing.T) {
	place := Place{File: "hosts", Line: 3}
	err := fmt.Errorf("loading: %w", place.Wrap(WithHint(io.EOF, "add a line")))
	if got, _ := PlaceOf(err); got != place || Hint(err) != "add a line" || !errors.Is(err, io.EOF) {
		t.Errorf("got the place %v and the hint %q from %v", got, Hint(err), err)
	}
	if got, want := err.Error(), "loading: hosts:3: EOF"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := place.Wrap(WithHint(nil, "hint")); err != nil {
		t.Errorf("no error became %v", err)
	}
}

func TestSplitTakesOutOnlyThePlace(t *testing.T) {
	place := Place{File: "hosts", Line: 3}
	for err, want := range map[error]string{
		place.Wrap(io.EOF): "EOF",
		fmt.Errorf("see hosts:3: %w (host a)", place.Wrap(io.EOF)): "see hosts:3: EOF (host a)",
	} {
		if got, message := Split(err); got != place || message != want {
			t.Errorf("%v gives %v and %q", err, got, message)
		}
	}
}
