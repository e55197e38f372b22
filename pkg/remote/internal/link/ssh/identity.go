package ssh

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

type identityKey struct {
	host *sshconfig.Host
	credentials
}

// Identity implements link.Driver. It covers the host-key policy too.
// One Dialer gives the same answer for the same settings, until Dial adds a key to known_hosts.
func (d *Dialer) Identity(ctx context.Context, c record.Connection) (string, error) {
	host, err := d.resolve(ctx, c)
	if err != nil {
		return "", link.Classify(err)
	}
	identity, err := d.identities.Get(identityKey{host, credentialsOf(c)}, func() (string, error) {
		parts := []any{host, c.Password, c.PrivateKey, c.Passphrase}
		for hop := host; hop != nil; hop = hop.Jump {
			onFile, err := d.onFile(hop)
			if err != nil {
				return "", err
			}
			parts = append(parts, onFile)
		}
		return digest(parts...)
	})
	return identity, link.Classify(err)
}

// onFile describes our keys and the host's, so that replacing or revoking one retires old links.
func (d *Dialer) onFile(host *sshconfig.Host) ([]any, error) {
	v, err := newVerifier(&attempt{dialer: d, host: host})
	if err != nil {
		return nil, err
	}
	var parts []any
	for _, entry := range v.applicable() {
		parts = append(parts, entry.Marker, entry.Key.Marshal())
	}
	for _, path := range host.Login.IdentityFiles {
		parts = append(parts, cache.StampOf(path), cache.StampOf(path+certificateSuffix))
	}
	for _, path := range slices.Concat(host.Login.CertificateFiles, host.Trust.RevokedFiles) {
		parts = append(parts, cache.StampOf(path))
	}
	return parts, nil
}

func digest(parts ...any) (string, error) {
	text, err := json.Marshal(parts)
	return cache.Digest(text), err
}
