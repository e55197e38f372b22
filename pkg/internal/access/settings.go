package access

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// generalOptions are all but those of one connection type or become method.
func generalOptions(a *record.Access) []option {
	return slices.Concat(connectionOptions(&a.Connection), becomeOptions(&a.Become), loginOptions(&a.Connection))
}

// allOptions are those of every row.
func allOptions(a *record.Access) []option {
	options := generalOptions(a)
	for _, t := range types {
		options = append(options, t.options(&a.Connection)...)
	}
	for _, method := range methods {
		options = append(options, method.options(&a.Become)...)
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
	r := Runner{flags, defaults.Or(configured), map[string]record.Connection{}, map[string]record.Become{}}
	for _, method := range methods {
		var own record.Become
		err = errors.Join(err, configure(method.options(&own), config))
		r.byMethod[method.Name] = own
	}
	if err != nil { // some types would repeat it
		return r, err
	}
	for _, t := range types {
		var own record.Access
		err = errors.Join(err, configure(t.options(&own.Connection), config))
		r.byType[t.names[0]] = defaults.Or(own).Connection
	}
	return r, err
}

// Mask returns the settings with mask in place of each secret.
func Mask(a record.Access, mask string) record.Access {
	if a.Connection.Plugin != "" {
		maskAll(&a.Connection.Options, mask)
	}
	if a.Become.Plugin != "" {
		maskAll(&a.Become.Options, mask)
	}
	for _, o := range allOptions(&a) {
		if !o.isSecret {
			continue
		}
		if e, isEntry := o.field.(entry); isEntry {
			e.Mask(mask)
		} else if secret, isText := o.field.(*string); isText && *secret != "" {
			*secret = mask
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
		*field, err = seconds(setting, config)
	case *bool:
		*field, err = config.Bool(setting)
	case **bool:
		*field = new(bool)
		**field, err = config.Bool(setting)
	case entry:
		return field.configure(setting, config)
	}
	return err
}

func (e entry) configure(setting ansiblecfg.Setting, config *ansiblecfg.Config) error {
	switch e.kind {
	case asFlag:
		isOn, err := config.Bool(setting)
		return errors.Join(err, e.set(isOn))
	case asList:
		return e.set(value.ListOf(config.List(setting)))
	default:
		return e.set(config.String(setting))
	}
}

// seconds reads a number, or a time such as 1m30s, as the flags do.
func seconds(setting ansiblecfg.Setting, config *ansiblecfg.Config) (float64, error) {
	if length, err := time.ParseDuration(config.String(setting)); err == nil && length >= 0 {
		return length.Seconds(), nil
	}
	return config.Float(setting)
}
