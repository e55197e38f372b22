package hostload

import (
	"errors"

	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func (l *loader) readSalt() error {
	if l.SaltDir != "" || len(l.Rosters) > 0 {
		return errors.New("rosters are not supported")
	}
	return nil
}

func (l *loader) readConstructed(in *input, top *value.Dict) error {
	return in.atKey(top, "plugin").Errorf("the inventory plugin constructed is not supported")
}
