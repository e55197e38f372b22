package access

import (
	"errors"
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
)

// option ties a field of record.Access to the places where Ansible looks for it. Spaces separate the names.
type option struct {
	field    any    // a *string, *int, *float64, *bool or **bool
	vars     string // the last that is defined wins
	settings string // environment variables, then section.keys; the first that is set wins
	isSecret bool
	isPath   bool
}

// generalOptions are all but those of one become method.
func generalOptions(a *record.Access) []option {
	options := append(connectionOptions(&a.Connection), becomeOptions(&a.Become)...)
	for _, t := range types {
		if t.options != nil {
			options = append(options, t.options(&a.Connection)...)
		}
	}
	return options
}

// Defaults returns what Ansible's settings give a job as its Defaults. Secrets are left for the runner to read,
// so that they stay out of job records.
func Defaults(config *ansiblecfg.Config) (a record.Access, err error) {
	err = configure(generalOptions(&a), config)
	return Mask(a, ""), err
}

// NewRunner reads Ansible's settings. Those in defaults, such as a password that was asked for, come first.
func NewRunner(flags, defaults record.Access, config *ansiblecfg.Config) (Runner, error) {
	var configured record.Access
	err := configure(generalOptions(&configured), config)
	r := Runner{flags, defaults.Or(configured), map[string]record.Become{}}
	for _, method := range methods {
		var own record.Become
		err = errors.Join(err, configure(methodOptions(&own, method.Name), config))
		r.byMethod[method.Name] = own
	}
	return r, err
}

// Mask returns the settings with mask in place of each secret.
func Mask(a record.Access, mask string) record.Access {
	for _, o := range append(generalOptions(&a), methodOptions(&a.Become, "")...) {
		if text, isText := o.field.(*string); isText && o.isSecret && *text != "" {
			*text = mask
		}
	}
	return a
}

// configure fills in the fields whose settings are given, and not empty.
func configure(options []option, config *ansiblecfg.Config) (err error) {
	for _, o := range options {
		var setting ansiblecfg.Setting
		for name := range strings.FieldsSeq(o.settings) {
			if strings.Contains(name, ".") {
				setting.INI = append(setting.INI, name)
			} else {
				setting.Env = append(setting.Env, name)
			}
		}
		if config.String(setting) != "" {
			err = errors.Join(err, o.configure(setting, config))
		}
	}
	return err
}

func (o option) configure(setting ansiblecfg.Setting, config *ansiblecfg.Config) (err error) {
	switch field := o.field.(type) {
	case *string:
		*field = config.String(setting)
		if o.isPath {
			*field = config.Path(setting)
		}
	case *int:
		*field, err = config.Int(setting)
	case *float64:
		*field, err = config.Float(setting)
	case *bool:
		*field, err = config.Bool(setting)
	case **bool:
		*field = new(bool)
		**field, err = config.Bool(setting)
	}
	return err
}
