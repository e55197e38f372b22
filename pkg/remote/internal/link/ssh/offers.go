package ssh

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
)

// offerList gathers the keys for one login in the order in which to try them.
type offerList struct {
	*login
	unlock  func(*privateKey) (ssh.Signer, error)
	allowed []string     // signature algorithms
	held    []ssh.Signer // by the agent
	offers  []*offer
	// opaque keys show their public half only to a passphrase, so they come last.
	opaque []*privateKey
	// shortage is this machine's lack of descriptors or the like. It ends the login, since a key may be missing for it.
	shortage error
}

// gatherOffers puts named keys before the agent's others, since a server allows only a few tries.
func gatherOffers(ctx context.Context, l *login) (*offerList, error) {
	allowed, err := userKeySignatures.choose(l.host.Algorithms.PublicKeys)
	if err != nil {
		return nil, err
	}
	list, settings := &offerList{login: l, allowed: allowed}, l.host.Login
	list.unlock = func(key *privateKey) (ssh.Signer, error) { return l.unlock(ctx, key) }
	if settings.Agent != "" {
		if list.held, err = l.dialer.keys.agent(settings.Agent); link.IsExhaustion(err) {
			return nil, err
		} else if err != nil {
			l.note(fmt.Errorf("the agent did not answer: %w", err))
		}
	}
	if l.privateKey != "" {
		list.addKey(l.dialer.keys.inline(l.privateKey))
	}
	if settings.DefaultFiles {
		list.addAgent()
		list.addFiles()
	} else {
		list.addFiles()
		list.addAgent()
	}
	return list, nil
}

// pop returns the next key to try, or nil.
func (o *offerList) pop() (*offer, error) {
	for o.shortage == nil && len(o.offers) == 0 && len(o.opaque) > 0 {
		key := o.opaque[0]
		o.opaque = o.opaque[1:]
		if signer, err := o.unlock(key); err != nil {
			o.note(err)
		} else {
			o.add(signer.PublicKey(), ready(signer), key.name+certificateSuffix)
		}
	}
	if o.shortage != nil || len(o.offers) == 0 {
		return nil, o.shortage
	}
	next := o.offers[0]
	o.offers = o.offers[1:]
	return next, nil
}

func ready(signer ssh.Signer) func() (ssh.Signer, error) {
	return func() (ssh.Signer, error) { return signer, nil }
}

func (o *offerList) addFiles() {
	for _, path := range o.host.Login.IdentityFiles {
		key, err := o.dialer.keys.file(path)
		if err != nil {
			o.shortage = err
			return
		}
		if key.open {
			o.dialer.warn(path + ": others may read this private key, so ssh would refuse it")
		}
		o.addKey(key, path+certificateSuffix)
	}
}

func (o *offerList) addKey(key *privateKey, certificateFiles ...string) {
	held := slices.IndexFunc(o.held, func(s ssh.Signer) bool { return key.public != nil && sameKey(s.PublicKey(), key.public) })
	switch {
	case key.signer != nil:
		o.add(key.public, ready(key.signer), certificateFiles...)
	case held >= 0:
		o.add(key.public, ready(o.held[held]), certificateFiles...)
	case key.flaw != nil:
		if !o.host.Login.DefaultFiles || !errors.Is(key.flaw, fs.ErrNotExist) {
			o.note(key.flaw)
		}
	case key.public == nil:
		o.opaque = append(o.opaque, key)
	default:
		o.add(key.public, func() (ssh.Signer, error) { return o.unlock(key) }, certificateFiles...)
	}
}

func (o *offerList) addAgent() {
	for _, signer := range o.held {
		public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal())
		if err != nil {
			continue // of a type that we could not offer anyway
		}
		named := slices.ContainsFunc(o.offers, func(other *offer) bool { return sameKey(other.public, bareKey(public)) })
		if named || !o.host.Login.IdentitiesOnly {
			o.add(public, ready(signer))
		}
	}
}

// add offers a key's certificates, then the key.
func (o *offerList) add(public ssh.PublicKey, private func() (ssh.Signer, error), certificateFiles ...string) {
	for _, path := range slices.Concat(o.host.Login.CertificateFiles, certificateFiles) {
		certificate, err := o.dialer.keys.publicFile(path)
		switch {
		case link.IsExhaustion(err):
			o.shortage = err
		case err != nil && slices.Contains(o.host.Login.CertificateFiles, path):
			o.note(err)
		case err == nil && sameKey(bareKey(certificate), public):
			o.push(certificate, private)
		}
	}
	o.push(public, private)
}

func (o *offerList) push(public ssh.PublicKey, private func() (ssh.Signer, error)) {
	if slices.ContainsFunc(o.offers, func(other *offer) bool { return sameKey(other.public, public) }) {
		return
	}
	next := &offer{public: public, private: private, failed: o.note}
	for _, algorithm := range o.allowed {
		if keyTypeOf(algorithm) == public.Type() {
			next.algorithms = append(next.algorithms, withoutCertificate(algorithm))
		}
	}
	if len(next.algorithms) == 0 || tooShort(public, o.host.Trust.MinRSABits) {
		o.note(fmt.Errorf("PubkeyAcceptedAlgorithms or RequiredRSASize rules out %s", describe(public)))
		return
	}
	o.offers = append(o.offers, next)
}
