package record

import "github.com/fleetpipe/fleetpipe/pkg/value"

// Job is one task for one host, complete: running it needs no variables and no templates.
// It has either a Payload, which the host's Python runs, or a Shell command, which needs no Python.
type Job struct {
	Task   string      `json:"task"`
	Module string      `json:"module"`
	Args   *value.Dict `json:"args"`

	Payload   *Payload   `json:"payload,omitempty"`
	Shell     *Shell     `json:"shell,omitempty"`
	Files     []File     `json:"files,omitempty"`
	Downloads []Download `json:"downloads,omitempty"`

	// Access is what variables, keywords and the flags of the job's builder say about getting in.
	Access
	// Defaults is what the builder's Ansible settings say. The runner's flags rank between the two.
	Defaults Access `json:"defaults,omitzero"`
	// Delegate is the inventory host that Access describes, if that is not the record's own.
	Delegate string `json:"delegate,omitempty"`

	Environment map[string]string `json:"environment,omitempty"`
	Dir         string            `json:"dir,omitempty"` // where a local job starts; the runner's directory if empty
	Check       bool              `json:"check,omitempty"`
	Diff        bool              `json:"diff,omitempty"`
	NoLog       bool              `json:"no_log,omitempty"`
	Timeout     float64           `json:"timeout,omitempty"`  // seconds
	Register    string            `json:"register,omitempty"` // the name for the result in a kept record
	// IgnoreErrors marks a failure as ignored, so that the host goes on.
	IgnoreErrors bool `json:"ignore_errors,omitempty"`
	// Invocation keeps the result's field of that name, which repeats the module's arguments.
	Invocation bool `json:"invocation,omitempty"`
}

// Payload names a zip of Python sources. It holds no arguments, so all hosts share it.
type Payload struct {
	Digest string `json:"digest"` // SHA-256 of the zip, in hex
	// Entry is the dotted name of a module in the zip, whose main(task) is called in a fork.
	Entry string `json:"entry"`
	// Plan tells Entry what to do with the job's arguments. The runner does not look inside.
	Plan *value.Dict `json:"plan,omitempty"`
	// Preload lists the modules to import once, before any fork.
	Preload []string `json:"preload,omitempty"`
	// Runtime is equal for two payloads only if they can share an interpreter that has done Preload.
	Runtime   string `json:"runtime"`
	MinPython string `json:"min_python,omitempty"` // such as "3.9"
	Data      []byte `json:"data,omitempty"`       // the zip itself, when it is not left to the cache
	// Tidy promises that Entry leaves no process running and, of its own process, changes only the
	// environment, the directory and the globals of the zip's modules. Such jobs may follow each other in one fork.
	Tidy bool `json:"tidy,omitempty"`
}

// Shell is a command for a host that may have no Python.
//
// Without Files, the login shell runs Command as it is. With Files, they are first put, executable
// and under their names, in a private directory, and sh runs Command with that directory in $FLEETPIPE_FILES.
type Shell struct {
	Command string `json:"command"`
	// JSON says that the command prints a module's result. Otherwise its status and output are the result.
	JSON bool `json:"json,omitempty"`
	// Answers holds ready results: if the last line that the command prints is a key, its value is the result.
	Answers map[string]*value.Dict `json:"answers,omitempty"`
}

// File is something that a job may need on the host: Data if there is no Path.
type File struct {
	Name   string `json:"name"`   // unique in the job
	Digest string `json:"digest"` // SHA-256, in hex
	Size   int64  `json:"size"`
	Path   string `json:"path,omitempty"` // absolute, on the controller
	Data   []byte `json:"data,omitempty"`
}

// Download permits a job to write one file on the controller. The host never leads it out of Path.
type Download struct {
	Name string `json:"name"`
	Path string `json:"path"` // absolute
	// Tail, if set, makes Path a directory: the file is Path/HOME/Tail, and the host says what HOME is.
	Tail string `json:"tail,omitempty"`
}
