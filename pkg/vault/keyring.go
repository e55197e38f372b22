package vault

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/internal/setting"
	"github.com/fleetpipe/fleetpipe/pkg/ansiblecfg"
)

// The reasons why well-formed vault data stays sealed.
var (
	ErrNoPassword    = errors.New("encrypted with Ansible Vault, and no vault password was given")
	ErrWrongPassword = errors.New("none of the vault passwords opens it")
)

const promptSource = "prompt"

// Options lists where passwords come from.
type Options struct {
	// IDs are as --vault-id takes them: [LABEL@]FILE, [LABEL@]SCRIPT or [LABEL@]prompt.
	IDs           []string
	PasswordFiles []string
	// Ask adds a prompt for one more password.
	Ask bool
	// Config adds vault_identity_list, vault_password_file, ask_vault_pass and vault_id_match.
	Config *ansiblecfg.Config
	// Prompt asks the user for a password.
	Prompt func(question string) ([]byte, error)
}

// Keyring holds vault passwords. It fetches each at most once, and only when it has something to
// open. It is safe for concurrent use, and a nil *Keyring has no passwords.
type Keyring struct {
	identities   []identity
	defaultLabel string
	matchLabels  bool                     // try only the passwords whose label matches
	opened       once.Map[string, []byte] // by vault data
}

type identity struct {
	label    string
	password func() (spellings, error)
}

// NewKeyring returns the keyring for a set of options. A password file that is missing is an error.
func NewKeyring(o Options) (*Keyring, error) {
	ask, err := o.Config.Bool(setting.Of("DEFAULT_ASK_VAULT_PASS"))
	if err != nil {
		return nil, err
	}
	k := &Keyring{defaultLabel: o.Config.String(setting.Of("DEFAULT_VAULT_IDENTITY"))}
	// Ansible takes any text here as true, even "false".
	match, _, isSet := o.Config.Lookup(setting.Of("DEFAULT_VAULT_ID_MATCH"))
	k.matchLabels = isSet && match != ""

	ids := slices.Concat(o.Config.List(setting.Of("DEFAULT_VAULT_IDENTITY_LIST")), o.IDs)
	configured := o.Config.Path(setting.Of("DEFAULT_VAULT_PASSWORD_FILE"))
	for _, file := range slices.Concat(o.PasswordFiles, []string{configured}) {
		if file != "" {
			ids = append(ids, "@"+file)
		}
	}
	if ask || o.Ask {
		ids = append(ids, promptSource)
	}
	if err := k.addAll(ids, o.Prompt); err != nil {
		return nil, err
	}
	return k, nil
}

// addAll adds the password source of each vault ID. It fails only if none is usable, because a shared
// ansible.cfg often lists files that only some people have.
func (k *Keyring) addAll(ids []string, prompt func(string) ([]byte, error)) error {
	if prompt == nil {
		prompt = func(string) ([]byte, error) { return nil, errors.New("this program can't ask for a vault password") }
	}
	var missing []error
	var prompting sync.Mutex
	for _, id := range ids {
		label, source, labelled := strings.Cut(id, "@")
		if !labelled {
			label, source = "", id
		}
		label = cmp.Or(label, k.defaultLabel)
		fetch := func() (spellings, error) {
			prompting.Lock()
			defer prompting.Unlock()
			typed, err := prompt(fmt.Sprintf("Vault password (%s): ", label))
			return nonEmpty(bytes.TrimSpace(typed), err)
		}
		if source != promptSource && source != "prompt_ask_vault_pass" {
			var err error
			if fetch, err = k.fileSource(source, label); err != nil {
				missing = append(missing, err)
				fetch = func() (spellings, error) { return nil, err }
			}
		}
		k.identities = append(k.identities, identity{label, sync.OnceValues(fetch)})
	}
	if len(missing) > 0 && len(missing) == len(ids) {
		return missing[0]
	}
	return nil
}

// KeyringOf returns a keyring of passwords that are already at hand.
func KeyringOf(passwords ...string) *Keyring {
	k := &Keyring{}
	for _, password := range passwords {
		k.identities = append(k.identities, identity{password: func() (spellings, error) { return spellings{[]byte(password)}, nil }})
	}
	return k
}

// Decrypt opens vault data. A label only says which password to try first.
func (k *Keyring) Decrypt(data []byte) ([]byte, error) {
	if k == nil {
		k = &Keyring{}
	}
	// Deriving a key takes milliseconds, and every host of a group asks for the same values.
	plain, err := k.opened.Get(string(data), func() ([]byte, error) { return k.open(data) })
	return bytes.Clone(plain), err
}

func (k *Keyring) open(data []byte) ([]byte, error) {
	sealed, err := parseEnvelope(data)
	if err != nil {
		return nil, err
	}
	if len(k.identities) == 0 {
		return nil, diag.WithHint(ErrNoPassword,
			"give each stage --vault-password-file or --vault-id, or set ANSIBLE_VAULT_PASSWORD_FILE for all of them")
	}
	var unavailable error
	for _, candidate := range k.candidates(cmp.Or(sealed.label, k.defaultLabel)) {
		password, err := candidate.password()
		if err != nil {
			unavailable = cmp.Or(unavailable, err)
			continue
		}
		for _, spelling := range password {
			if plain, err := sealed.open(spelling); !errors.Is(err, ErrWrongPassword) {
				return plain, err
			}
		}
	}
	if unavailable == nil && sealed.label != "" {
		return nil, diag.WithHint(ErrWrongPassword, fmt.Sprintf("it was encrypted with the vault id %q", sealed.label))
	}
	return nil, cmp.Or(unavailable, ErrWrongPassword)
}

func (k *Keyring) candidates(label string) []identity {
	matching := each.Where(k.identities, func(candidate identity) bool { return candidate.label == label })
	others := each.Where(k.identities, func(candidate identity) bool { return candidate.label != label && !k.matchLabels })
	return append(matching, others...)
}
