package event

// Screen is where Ansible's callback plugins print. With the zero Screen they print to the log.
type Screen struct {
	// Print shows text, which may have come from a host.
	Print func(text string, toStderr bool) error
	// Colour says that the text may have colours.
	Colour bool
	// Yield, if set, lets the plugin that stdout_callback names show the run. It is called with true
	// when that takes over, and with false if it can no longer.
	Yield func(bool)
}
