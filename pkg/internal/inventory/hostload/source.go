package hostload

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/system"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/plugin"
	"github.com/fleetpipe/fleetpipe/pkg/internal/source"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

const (
	digestBytes = 12
	// A host list longer than longList goes in the snapshot, because source is on every line.
	longList       = 200
	longListPrefix = "hosts:"
)

var errChanged = diag.WithHint(errors.New("the inventory has changed since these records were made"), "run inv-parse again")

func (l *loader) keepHostList(list string) string {
	if len(list) <= longList {
		return list
	}
	key := fmt.Sprint(longListPrefix, len(l.snapshot))
	l.snapshot[key] = []byte(list)
	return key
}

func (l *loader) recipe(sources []string, saltFiles *value.Dict) *value.Dict {
	recipe := &value.Dict{}
	source.Inventory.Set(recipe, value.ListOf(sources))
	if saltFiles != nil {
		source.Salt.Set(recipe, saltFiles)
	}
	if file := l.Config.File(); file != "" {
		source.Config.Set(recipe, file)
	}
	if len(l.VarsFiles) > 0 {
		source.VarsPlugins.Set(recipe, value.ListOf(l.VarsFiles))
	}
	env := plugin.SearchEnv(l.Config)
	for _, setting := range allSettings {
		if text, origin, _ := l.Config.Lookup(setting); origin.Env != "" {
			env.Set(origin.Env, text)
		}
	}
	if env.Len() > 0 {
		source.Env.Set(recipe, env)
	}
	if len(l.snapshot) > 0 {
		source.Snapshot.Set(recipe, true)
	}
	return recipe
}

func (l *Loaded) usePlaybookDir(dir string, o yaml11.Options) error {
	if !system.IsDir(dir) {
		l.log.Warn(fmt.Sprintf("the playbook directory %s does not exist", dir))
	}
	source.PlaybookDir.Set(l.recipe, absolute(dir))
	return l.SetPlaybookDir(dir, o)
}

func (l *Loaded) digest() string {
	digest := sha256.New()
	digest.Write(l.contents)
	l.Fingerprint(digest)
	return hex.EncodeToString(digest.Sum(nil)[:digestBytes])
}

// Source returns a new source field for the inventory as it was loaded, and saves its snapshot.
// A cache that can't be written is only a warning, since most pipelines never load again.
func (l *Loaded) Source() *value.Dict {
	field, digest := l.recipe.Clone(), l.digest()
	source.Digest.Set(field, digest)
	l.saveAnswers(field)
	if len(l.snapshot) == 0 {
		return field
	}
	if err := l.snapshot.save(digest); err != nil {
		l.log.Warn(fmt.Sprintf("later stages can't use groups or hostvars, because the inventory's snapshot was not saved: %v", err))
	}
	return field
}

// Again holds what a later stage brings to Reload.
type Again struct {
	Keys *vault.Keyring
	// PlaybookDir, if set, takes the place of the source's once the digest has been checked.
	PlaybookDir string
	// Bridge is as in [Options].
	Bridge *plugin.Bridge
}

// Reload loads the inventory of a source field, and fails if it is not what it was. It runs no
// script, asks no plugin what it has answered, and does not repeat the first stage's warnings.
func Reload(field *value.Dict, again Again) (*Loaded, error) {
	return loadAgain(field, replaying, again)
}

// Refresh loads the inventory of a source field as it is now, and runs its scripts and plugins again.
func Refresh(field *value.Dict, again Again) (*Loaded, error) {
	return loadAgain(field, refreshing, again)
}

func loadAgain(field *value.Dict, stage stage, again Again) (*Loaded, error) {
	loaded, err := loadRecipe(field, stage, again)
	if err != nil {
		return nil, fmt.Errorf("loading the inventory again: %w", err)
	}
	if stage == replaying && loaded.digest() != source.Digest.Of(field) {
		if loaded.evaluated {
			return nil, diag.WithHint(errChanged, "run inv-parse again, and give each stage the vault passwords; "+
				"if constructed uses chance or the time, fix its results first: inv-parse --list | inv-parse -i -")
		}
		return nil, errChanged
	}
	loaded.recipe = hostdb.Combine(field, loaded.recipe, false)
	if again.PlaybookDir != "" {
		options := yaml11.Options{Keys: again.Keys, RepeatedKeys: loaded.repeatedKeys}
		if err := loaded.usePlaybookDir(again.PlaybookDir, options); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func loadRecipe(field *value.Dict, stage stage, again Again) (*Loaded, error) {
	env := source.Env.Of(field)
	config, err := ansiblecfg.Load(ansiblecfg.Options{
		Path: source.Config.Of(field), NoFile: source.Config.Of(field) == "",
		LookupEnv: func(name string) (string, bool) { return value.Field[string](env, name), env.Has(name) },
	})
	if err != nil {
		return nil, err
	}
	earlier := snapshot{}
	if source.Snapshot.In(field) {
		if earlier, err = readSnapshot(source.Digest.Of(field)); err != nil {
			return nil, err
		}
	}
	var answers snapshot
	if stage == replaying {
		answers = savedAnswers(field)
	}
	return load(Options{
		Sources: textsAt(field, string(source.Inventory)), Salt: saltLocation(source.Salt.Of(field)),
		PlaybookDir: source.PlaybookDir.Of(field), Config: config, Keys: again.Keys, Bridge: again.Bridge, VarsFiles: VarsFiles(field),
	}, stage, earlier, answers)
}

// textsAt reads a list of a source field. One that is damaged shows as a changed digest.
func textsAt(dict *value.Dict, key string) []string {
	items, _ := dict.Get(key)
	texts, _ := nameList(items)
	return texts
}
