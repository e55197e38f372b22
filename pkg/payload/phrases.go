package payload

import "fmt"

const noAsync = "This action (%s) does not support async."

func refusal(phrase string, details ...any) error {
	return fmt.Errorf(phrase, details...)
}
