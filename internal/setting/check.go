package setting

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

// unsupported lists the rows that are warned about or refused.
var unsupported = sync.OnceValue(func() []*Row {
	return slices.DeleteFunc(slices.Clone(All()), func(r *Row) bool { return r.Class != Warned && r.Class != Refused })
})

// Check names each setting of some areas that asks for what we do not do. It returns the first refusal.
func Check(config *ansiblecfg.Config, log *slog.Logger, areas ...Area) error {
	named := map[ansiblecfg.Origin]bool{} // a plugin's option may share its sources with a setting
	for _, row := range unsupported() {
		if !slices.Contains(areas, row.Area) {
			continue
		}
		v, origin, err := row.Value(config)
		if origin == (ansiblecfg.Origin{}) || named[origin] || err == nil && row.isHarmless(v) {
			continue
		}
		named[origin] = true
		if row.Class == Refused {
			return diag.WithHint(fmt.Errorf("%s: %s is not supported", origin, row.key()), row.Note)
		}
		log.Warn(fmt.Sprintf("%s: %s is ignored: %s", origin, row.key(), row.Note))
	}
	return nil
}

// VariableWarnings returns a message for each variable of a host that asks for what we do not do.
func VariableWarnings(variables Lookup) (warnings []string) {
	for _, row := range unsupported() {
		if row.Class != Warned {
			continue
		}
		for _, name := range row.Vars {
			if v, defined, err := variables(name); err == nil && defined && !row.isHarmless(v) {
				warnings = append(warnings, fmt.Sprintf("the variable %s is ignored: %s", name, row.Note))
			}
		}
	}
	return warnings
}

func (r *Row) isHarmless(v any) bool {
	usual, _, _ := r.Value(nil)
	return v == "" || value.Equal(v, usual) || slices.Contains(r.harmless, value.Str(v))
}

// IsSecret reports whether the setting's value is a password or a key.
func (r *Row) IsSecret() bool {
	option := r.Name[strings.LastIndexByte(r.Name, '.')+1:]
	return slices.Contains([]string{"password", "become_pass", "private_key", "private_key_passphrase", "VAULT_ENCRYPT_SALT"}, option)
}
