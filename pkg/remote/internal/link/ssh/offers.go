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
	steps := []func() error{list.addInline, list.addFiles, list.addAgent}
	if settings.DefaultFiles {
		steps = []func() error{list.addInline, list.addAgent, list.addFiles}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// pop returns the next key to try, or nil.
func (o *offerList) pop() (*offer, error) {
	for len(o.offers) == 0 && len(o.opaque) > 0 {
		key := o.opaque[0]
		o.opaque = o.opaque[1:]
		if signer, err := o.unlock(key); err != nil {
			o.note(err)
		} else if err := o.add(signer.PublicKey(), ready(signer), key.name+certificateSuffix); err != nil {
			return nil, err
		}
	}
	if len(o.offers) == 0 {
		return nil, nil
	}
	next := o.offers[0]
	o.offers = o.offers[1:]
	return next, nil
}

func ready(signer ssh.Signer) func() (ssh.Signer, error) {
	return func() (ssh.Signer, error) { return signer, nil }
}

func (o *offerList) addInline() error {
	if o.privateKey == "" {
		return nil
	}
	return o.addKey(o.dialer.keys.inline(o.privateKey))
}

func (o *offerList) addFiles() error {
	for _, path := range o.host.Login.IdentityFiles {
		key, err := o.dialer.keys.file(path)
		if err != nil {
			return err
		}
		if key.open {
			o.dialer.warn(path + ": others may read this private key, so ssh would refuse it")
		}
		if err := o.addKey(key, path+certificateSuffix); err != nil {
			return err
		}
	}
	return nil
}

func (o *offerList) addKey(key *privateKey, certificateFiles ...string) error {
	held := slices.IndexFunc(o.held, func(s ssh.Signer) bool { return key.public != nil && sameKey(s.PublicKey(), key.public) })
	switch {
	case key.signer != nil:
		return o.add(key.public, ready(key.signer), certificateFiles...)
	case held >= 0:
		return o.add(key.public, ready(o.held[held]), certificateFiles...)
	case key.flaw != nil:
		if !o.host.Login.DefaultFiles || !errors.Is(key.flaw, fs.ErrNotExist) {
			o.note(key.flaw)
		}
	case key.public == nil:
		o.opaque = append(o.opaque, key)
	default:
		return o.add(key.public, func() (ssh.Signer, error) { return o.unlock(key) }, certificateFiles...)
	}
	return nil
}

func (o *offerList) addAgent() error {
	for _, signer := range o.held {
		public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal())
		if err != nil {
			continue // of a type that we could not offer anyway
		}
		named := slices.ContainsFunc(o.offers, func(other *offer) bool { return sameKey(other.public, bareKey(public)) })
		if named || !o.host.Login.IdentitiesOnly {
			if err := o.add(public, ready(signer)); err != nil {
				return err
			}
		}
	}
	return nil
}

// add offers a key's certificates, then the key.
func (o *offerList) add(public ssh.PublicKey, private func() (ssh.Signer, error), certificateFiles ...string) error {
	for _, path := range slices.Concat(o.host.Login.CertificateFiles, certificateFiles) {
		certificate, err := o.dialer.keys.publicFile(path)
		switch {
		case link.IsExhaustion(err):
			return err
		case err != nil && slices.Contains(o.host.Login.CertificateFiles, path):
			o.note(err)
		case err == nil && sameKey(bareKey(certificate), public):
			o.push(certificate, private)
		}
	}
	o.push(public, private)
	return nil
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
