package filters

import (
	"cmp"
	"errors"

	"github.com/fleetpipe/fleetpipe/pkg/internal/pwhash"
	"github.com/fleetpipe/fleetpipe/pkg/internal/py/pymath"
	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
	"github.com/fleetpipe/fleetpipe/pkg/value"
	"github.com/fleetpipe/fleetpipe/pkg/vault"
)

func secretFilters() table {
	return table{
		"password_hash": strict("?hashtype ?salt ?salt_size ?rounds ?ident", onText(new(hasher).passwordHash)),
		"vault":         strict("secret ?salt ?vault_id ?wrap_object", onText(sealText)),
		"unvault":       keepingSeals(raw("secret ?vault_id", openVault)),
	}
}

func secretTests() table {
	return table{"vault_encrypted": keepingSeals(raw("", isVaultValue))}
}

func isVaultValue(_ *jinja.Call, in any) (any, error) {
	if _, ok := jinja.Envelope(in); ok {
		return true, nil
	}
	_, err := defined(in, nil)
	return false, err
}

var cryptSchemes = map[string]string{
	"md5": "md5_crypt", "blowfish": "bcrypt", "sha256": "sha256_crypt", "sha512": "sha512_crypt",
}

type hasher struct{ pwhash.Memo }

func (h *hasher) passwordHash(c *jinja.Call, password string) (string, error) {
	scheme := value.Str(c.Arg(0, "sha512"))
	var o pwhash.Options
	if c.Bool(1, false) {
		o.Salt = value.Str(c.Arg(1, nil))
	} else {
		c.MarkVolatile()
	}
	if c.Bool(4, false) {
		o.Ident = value.Str(c.Arg(4, nil))
	}
	for i, setting := range map[int]*int{2: &o.SaltSize, 3: &o.Rounds} {
		var ok bool
		*setting, ok = pymath.SmallInt(c.Arg(i, nil))
		if !ok && c.Bool(i, false) {
			return "", errors.New("salt_size and rounds must be whole numbers")
		}
	}
	return h.Hash(password, cmp.Or(cryptSchemes[scheme], scheme), o)
}

func sealText(c *jinja.Call, text string) (string, error) {
	password, err1 := c.Text(0, "")
	label, err2 := optionalText(c, 2, "filter_default")
	if err := cmp.Or(err1, err2); err != nil {
		return "", err
	}
	if c.Bool(3, false) {
		return "", errors.New("wrap_object is not supported")
	}
	if label == "default" {
		label = ""
	}
	salt := c.Arg(1, nil)
	if salt == nil {
		c.MarkVolatile()
		envelope, err := vault.Encrypt([]byte(text), []byte(password), label)
		return string(envelope), err
	}
	if !value.Truthy(salt) {
		return "", errors.New("the salt cannot be empty or zero")
	}
	envelope, err := vault.EncryptWithSalt([]byte(text), []byte(password), []byte(value.Str(salt)), label)
	return string(envelope), err
}

// openVault opens an inline vault value with the given secret too, whatever the run's passwords make of it.
func openVault(c *jinja.Call, in any) (any, error) {
	if envelope, ok := jinja.Envelope(in); ok {
		in = string(envelope)
	}
	in, err1 := c.Force(in)
	secret, err2 := c.Force(c.Arg(0, nil))
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	text, ok := in.(string)
	if !ok {
		return nil, wrongType("text", in)
	}
	password, ok := secret.(string)
	if !ok {
		return nil, wrongType("text as the secret", secret)
	}
	if !vault.IsEncrypted([]byte(text)) {
		return text, nil
	}
	c.MarkSecret()
	plain, err := vault.KeyringOf(password).Decrypt([]byte(text))
	if errors.Is(err, vault.ErrWrongPassword) {
		return nil, errors.New("the secret does not open this vault") // no flag would help, so no hint
	}
	return string(plain), err
}
