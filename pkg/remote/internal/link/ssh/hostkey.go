package ssh

import (
	"bytes"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/knownhosts"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

// verifier decides about the key that one server presents.
type verifier struct {
	*attempt
	name      string // as known_hosts spells the server
	principal string // as its certificate does
	files     []*knownhosts.File
	entries   []knownhosts.Entry

	accepted ssh.PublicKey
	// keyChanged is set if the key has changed and checking is off. The host then gets no
	// password and no agent, as with ssh.
	keyChanged bool
}

func newVerifier(a *attempt) (*verifier, error) {
	trust := a.host.Trust
	v := &verifier{attempt: a, name: knownhosts.Name(a.host.HostName, a.host.Port), principal: a.host.HostName}
	if trust.Alias != "" {
		v.name, v.principal = trust.Alias, trust.Alias
	}
	for _, path := range slices.Concat(trust.UserFiles, trust.GlobalFiles) {
		file := a.dialer.knownHosts.Value(path, func() *knownhosts.File { return knownhosts.New(path) })
		if err := file.Refresh(); err != nil {
			return nil, err
		}
		v.files = append(v.files, file)
	}
	v.entries = v.lookup(v.name)
	return v, nil
}

func (v *verifier) lookup(name string) []knownhosts.Entry {
	return each.Concat(v.files, func(file *knownhosts.File) []knownhosts.Entry { return file.Lookup(name) })
}

// applicable returns the known_hosts entries for the server. Entries without a port count too,
// unless there is a key on file for its own port.
func (v *verifier) applicable() []knownhosts.Entry {
	if v.name == v.principal || find(v.entries, knownhosts.HostKey, nil) != nil {
		return v.entries
	}
	return slices.Concat(v.entries, v.lookup(v.principal))
}

// knownFirst makes the server present a key that we can check, if it has one.
func (v *verifier) knownFirst(algorithms []string) []string {
	entries := v.applicable()
	unknown := slices.DeleteFunc(slices.Clone(algorithms), func(algorithm string) bool {
		return slices.ContainsFunc(entries, func(e knownhosts.Entry) bool {
			return e.Marker == knownhosts.HostKey && e.Key.Type() == keyTypeOf(algorithm) ||
				e.Marker == knownhosts.Authority && strings.HasSuffix(algorithm, certificateMark)
		})
	})
	return slices.Concat(without(algorithms, unknown), unknown)
}

// find returns the first entry with a marker and, unless that is nil, a key.
func find(entries []knownhosts.Entry, marker knownhosts.Marker, key ssh.PublicKey) *knownhosts.Entry {
	for i, entry := range entries {
		if entry.Marker == marker && (key == nil || sameKey(entry.Key, key)) {
			return &entries[i]
		}
	}
	return nil
}

func sameKey(a, b ssh.PublicKey) bool {
	return bytes.Equal(a.Marshal(), b.Marshal())
}

// bareKey returns the key inside a certificate, or the key itself.
func bareKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func describe(key ssh.PublicKey) string {
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

// check is called with the server's key at each key exchange.
func (v *verifier) check(ctx context.Context, address net.Addr, presented ssh.PublicKey) error {
	if v.accepted != nil {
		if !sameKey(v.accepted, bareKey(presented)) {
			return fmt.Errorf("the host key changed in mid-session to %s", describe(presented))
		}
		return nil
	}
	if err := v.askCommand(ctx, presented); err != nil {
		return keyRefusal{err}
	}
	if err := v.checkAddress(address, presented); err != nil {
		return keyRefusal{err}
	}
	if err := v.judge(ctx, presented); err != nil {
		return keyRefusal{err}
	}
	v.clock.restart(max(v.host.Timing.Timeout, v.dialer.loginLimit))
	v.accepted = bareKey(presented)
	return nil
}

// keyRefusal carries the verifier's own words through the handshake.
type keyRefusal struct{ error }

func (v *verifier) judge(ctx context.Context, presented ssh.PublicKey) error {
	if v.host.Trust.SkipLocalhost && (v.host.HostName == "localhost" || net.ParseIP(v.host.HostName).IsLoopback()) {
		return nil
	}
	key, entries := bareKey(presented), v.applicable()
	if err := v.checkUsable(key, entries); err != nil {
		return err
	}
	var flaw error
	if certificate, ok := presented.(*ssh.Certificate); ok {
		if err := v.checkUsable(certificate.SignatureKey, entries); err != nil {
			return err
		}
		if find(entries, knownhosts.Authority, certificate.SignatureKey) != nil {
			if flaw = v.checkCertificate(certificate); flaw == nil {
				return nil
			}
		}
	}
	if find(entries, knownhosts.HostKey, key) != nil {
		return nil
	}
	err := v.judgeUnknown(ctx, key)
	if err != nil && flaw != nil {
		return fmt.Errorf("%w; its certificate is not valid: %s", err, printable(strings.TrimPrefix(flaw.Error(), "ssh: ")))
	}
	return err
}

// checkUsable refuses a key that no policy accepts.
func (v *verifier) checkUsable(key ssh.PublicKey, entries []knownhosts.Entry) error {
	if entry := find(entries, knownhosts.Revoked, key); entry != nil {
		return fmt.Errorf("host key verification failed: %s is revoked in %s", describe(key), entry.Place)
	}
	for _, path := range v.host.Trust.RevokedFiles {
		revoked, err := v.dialer.revoked.Get(versionOf(path), func() (revocations, error) { return readRevocations(path) })
		if err != nil {
			return fmt.Errorf("ssh option RevokedHostKeys: %w", err)
		}
		if revoked[string(key.Marshal())] {
			return fmt.Errorf("host key verification failed: %s is revoked in %s", describe(key), path)
		}
	}
	if tooShort(key, v.host.Trust.MinRSABits) {
		return fmt.Errorf("host key verification failed: %s is shorter than RequiredRSASize", describe(key))
	}
	return nil
}

func tooShort(key ssh.PublicKey, bits int) bool {
	plain, ok := bareKey(key).(ssh.CryptoPublicKey)
	if !ok {
		return false
	}
	public, ok := plain.CryptoPublicKey().(*rsa.PublicKey)
	return ok && public.N.BitLen() < bits
}

func (v *verifier) checkCertificate(certificate *ssh.Certificate) error {
	allowed, err := caSignatures.choose(v.host.Algorithms.CASignatures)
	switch {
	case err != nil:
		return err
	case certificate.CertType != ssh.HostCert:
		return errors.New("it is a user's")
	case !slices.Contains(allowed, certificate.Signature.Format):
		return fmt.Errorf("CASignatureAlgorithms does not allow %s", certificate.Signature.Format)
	}
	principal := v.principal
	for _, pattern := range certificate.ValidPrincipals {
		if sshconfig.Match([]string{pattern}, v.principal) {
			principal = pattern
		}
	}
	return new(ssh.CertChecker).CheckCert(principal, certificate)
}

// judgeUnknown decides about a key that was not on file when the attempt began.
func (v *verifier) judgeUnknown(ctx context.Context, key ssh.PublicKey) error {
	if v.host.Trust.Checking == sshconfig.Unchecked {
		if old := find(v.entries, knownhosts.HostKey, nil); old != nil {
			v.keyChanged = true
			v.dialer.warn(fmt.Sprintf("%s: the host key of %s has changed to %s; going on, since checking is off", old.Place, v.name, describe(key)))
		}
		return nil
	}
	defer v.clock.pause()()
	v.dialer.trusting.Lock()
	defer v.dialer.trusting.Unlock()
	entries := v.lookup(v.name) // another host at this address may have been faster
	if find(entries, knownhosts.HostKey, key) != nil {
		return nil
	}
	if old := find(entries, knownhosts.HostKey, nil); old != nil {
		return diag.WithHint(
			fmt.Errorf("host key verification failed: the key of %s has changed to %s, and no longer matches %s", v.name, describe(key), old.Place),
			fmt.Sprintf("someone may be intercepting the connection; if the host was reinstalled, run: ssh-keygen -f %q -R %q", old.Place.File, v.name))
	}
	if !v.acceptsNew(ctx, key) {
		return diag.WithHint(
			fmt.Errorf("host key verification failed: %s is unknown; it presents %s", v.name, describe(key)),
			"check the fingerprint and add the key to known_hosts, or pass --ssh-common-args='-o StrictHostKeyChecking=accept-new'")
	}
	return v.remember(key)
}

func (v *verifier) acceptsNew(ctx context.Context, key ssh.PublicKey) bool {
	if v.host.Trust.Checking != sshconfig.Ask || !v.canAsk() {
		return v.host.Trust.Checking == sshconfig.AcceptNew
	}
	question := fmt.Sprintf("%s is unknown; it presents %s. Trust it (yes/no)? ", printable(v.name), describe(key))
	answer, err := v.dialer.answers.Get(question, func() (string, error) { return v.ask(ctx, question, false) })
	answer = strings.TrimSpace(answer)
	return err == nil && (strings.EqualFold(answer, "yes") || answer == ssh.FingerprintSHA256(key))
}

func (v *verifier) remember(key ssh.PublicKey) error {
	paths := v.host.Trust.UserFiles
	if len(paths) == 0 || paths[0] == os.DevNull {
		return nil
	}
	v.dialer.addedKeys.Store(true)
	err := v.files[0].Add(v.name, key, v.host.Trust.Hash)
	if link.IsExhaustion(err) {
		return err
	} else if err != nil {
		v.dialer.warn(fmt.Sprintf("%s: cannot add a new host key: %v", paths[0], err))
	}
	return nil
}
