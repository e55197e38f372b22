package hostload

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
	"github.com/fleetpipe/fleetpipe/pkg/internal/inventory/hostdb"
	"github.com/fleetpipe/fleetpipe/pkg/internal/yaml/yaml11"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

// The keys of a record's source field that belong to the inventory.
const (
	KeyInventory   = "inventory"
	KeyPlaybookDir = "playbook_dir"
	KeyConfig      = "config"
	KeyLimit       = "limit"
	KeyGroup       = "group"

	keySalt     = "salt"
	keyEnv      = "env"
	keySnapshot = "snapshot"
	keyDigest   = "digest"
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
	recipe := value.DictOf(KeyInventory, value.ListOf(sources))
	if saltFiles != nil {
		recipe.Set(keySalt, saltFiles)
	}
	if file := l.Config.File(); file != "" {
		recipe.Set(KeyConfig, file)
	}
	env := &value.Dict{}
	for _, setting := range allSettings {
		if text, origin, _ := l.Config.Lookup(setting); origin.Env != "" {
			env.Set(origin.Env, text)
		}
	}
	if env.Len() > 0 {
		recipe.Set(keyEnv, env)
	}
	if len(l.snapshot) > 0 {
		recipe.Set(keySnapshot, true)
	}
	return recipe
}

func (l *Loaded) usePlaybookDir(dir string, o yaml11.Options) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		l.log.Warn(fmt.Sprintf("the playbook folder %s does not exist", dir))
	}
	l.recipe.Set(KeyPlaybookDir, absolute(dir))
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
	source, digest := l.recipe.Clone(), l.digest()
	source.Set(keyDigest, digest)
	if len(l.snapshot) == 0 {
		return source
	}
	if err := l.snapshot.save(digest); err != nil {
		l.log.Warn(fmt.Sprintf("later stages can't use groups or hostvars, because the inventory's snapshot was not saved: %v", err))
	}
	return source
}

// Describes reports whether a record's source field names an inventory.
func Describes(source *value.Dict) bool {
	return source.Has(KeyInventory)
}

// Again holds what a later stage brings to Reload.
type Again struct {
	Keys *vault.Keyring
	Log  *slog.Logger
	// PlaybookDir, if set, takes the place of the source's once the digest has been checked.
	PlaybookDir string
}

// Reload loads the inventory of a source field, and fails if it is not what it was. It runs no
// script, and does not repeat the first stage's warnings.
func Reload(source *value.Dict, again Again) (*Loaded, error) {
	return loadAgain(source, replaying, again)
}

// Refresh loads the inventory of a source field as it is now, and runs its scripts again.
func Refresh(source *value.Dict, again Again) (*Loaded, error) {
	return loadAgain(source, refreshing, again)
}

func loadAgain(source *value.Dict, stage stage, again Again) (*Loaded, error) {
	loaded, err := loadRecipe(source, stage, again.Keys)
	if err != nil {
		return nil, fmt.Errorf("loading the inventory again: %w", err)
	}
	if stage == replaying && loaded.digest() != value.Field[string](source, keyDigest) {
		if loaded.evaluated {
			return nil, diag.WithHint(errChanged, "run inv-parse again, and give each stage the vault passwords; "+
				"if constructed uses chance or the time, fix its results first: inv-parse --list | inv-parse -i -")
		}
		return nil, errChanged
	}
	loaded.recipe = hostdb.Combine(source, loaded.recipe, false)
	loaded.log = cmp.Or(again.Log, loaded.log)
	if again.PlaybookDir != "" {
		if err := loaded.usePlaybookDir(again.PlaybookDir, yaml11.Options{Keys: again.Keys, Log: again.Log}); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func loadRecipe(source *value.Dict, stage stage, keys *vault.Keyring) (*Loaded, error) {
	text := func(key string) string { return value.Field[string](source, key) }
	env := value.Field[*value.Dict](source, keyEnv)
	config, err := ansiblecfg.Load(ansiblecfg.Options{
		Path: text(KeyConfig), NoFile: text(KeyConfig) == "",
		LookupEnv: func(name string) (string, bool) { return value.Field[string](env, name), env.Has(name) },
	})
	if err != nil {
		return nil, err
	}
	earlier := snapshot{}
	if source.Has(keySnapshot) {
		if earlier, err = readSnapshot(text(keyDigest)); err != nil {
			return nil, err
		}
	}
	return load(Options{
		Sources: textsAt(source, KeyInventory), Salt: saltLocation(value.Field[*value.Dict](source, keySalt)),
		PlaybookDir: text(KeyPlaybookDir), Config: config, Keys: keys,
	}, stage, earlier)
}

// textsAt reads a list of a source field. One that is damaged shows as a changed digest.
func textsAt(dict *value.Dict, key string) []string {
	items, _ := dict.Get(key)
	texts, _ := nameList(items)
	return texts
}
