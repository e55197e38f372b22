package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/fleetpipe/fleetpipe/internal/once"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/keyfile"
)

const (
	certificateSuffix = "-cert.pub"
	passphraseTries   = 3
)

// keyStore reads each agent, and each version of a key or certificate, once.
type keyStore struct {
	private  once.Map[fileVersion, *privateKey]
	inlined  once.Map[string, *privateKey]
	public   once.Map[fileVersion, ssh.PublicKey]
	unlocked once.Map[unlocking, ssh.Signer]
	agents   once.Map[string, []ssh.Signer]

	mu      sync.Mutex
	sockets []net.Conn
}

type unlocking struct {
	key        *privateKey
	passphrase string
}

// privateKey is a key as far as it can be read without a passphrase.
type privateKey struct {
	name   string
	pem    []byte
	public ssh.PublicKey // nil if the encryption hides that too
	signer ssh.Signer    // nil unless it is ready to sign
	flaw   error         // why it can never sign, though an agent might in its place
	open   bool          // others may read the file
}

func parsePrivateKey(name string, pem []byte) *privateKey {
	key := &privateKey{name: name, pem: pem}
	signer, err := keyfile.Parse(pem)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		key.public = locked.PublicKey
	} else if err != nil {
		key.flaw = fmt.Errorf("%s is not a private key that can be used without an agent", name)
	} else {
		key.signer, key.public = signer, signer.PublicKey()
	}
	return key
}

// file reads an IdentityFile, which may also be just the public half of a key that an agent holds.
// Its only errors are shortages; any other is the key's flaw.
func (s *keyStore) file(path string) (*privateKey, error) {
	return s.private.Get(versionOf(path), func() (*privateKey, error) {
		pem, err := os.ReadFile(path)
		if link.IsExhaustion(err) {
			return nil, err
		}
		key := parsePrivateKey(path, pem)
		if err != nil {
			key.flaw = err
		} else if info, err := os.Stat(path); err == nil && key.flaw == nil {
			key.open = info.Mode()&0o044 != 0
		}
		for _, candidate := range []string{path + ".pub", path} {
			if key.public == nil {
				if key.public, err = s.publicFile(candidate); link.IsExhaustion(err) {
					return nil, err
				}
			}
		}
		return key, nil
	})
}

func (s *keyStore) inline(pem string) *privateKey {
	return s.inlined.Value(pem, func() *privateKey { return parsePrivateKey("ansible_private_key", []byte(pem)) })
}

func (s *keyStore) publicFile(path string) (ssh.PublicKey, error) {
	return s.public.Get(versionOf(path), func() (ssh.PublicKey, error) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(data)
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a public key")}
		}
		return key, nil
	})
}

// agent returns the keys of the agent at a socket.
func (s *keyStore) agent(socket string) ([]ssh.Signer, error) {
	return s.agents.Get(socket, func() ([]ssh.Signer, error) {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
		if err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.sockets = append(s.sockets, conn)
		s.mu.Unlock()
		return agent.NewClient(conn).Signers()
	})
}

func (s *keyStore) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, socket := range s.sockets {
		err = errors.Join(err, socket.Close())
	}
	s.sockets = nil
	return err
}

// unlock decrypts a key with the host's passphrase, or else asks for one, once for all hosts.
func (a *attempt) unlock(ctx context.Context, key *privateKey) (ssh.Signer, error) {
	defer a.clock.pause()()
	return a.dialer.keys.unlocked.Get(unlocking{key, a.passphrase}, func() (ssh.Signer, error) {
		if a.passphrase != "" {
			return key.decrypt(a.passphrase)
		}
		var signer ssh.Signer
		err := keyfile.ErrWrongPassphrase
		for try := 0; try < passphraseTries && errors.Is(err, keyfile.ErrWrongPassphrase); try++ {
			passphrase, unanswered := a.ask(ctx, passphraseQuestion(key.name), true)
			if unanswered != nil {
				return nil, fmt.Errorf("%s needs a passphrase or an agent: %w", key.name, unanswered)
			}
			if passphrase == "" {
				return nil, fmt.Errorf("no passphrase was given for %s", key.name)
			}
			signer, err = key.decrypt(passphrase)
		}
		return signer, err
	})
}

func (k *privateKey) decrypt(passphrase string) (ssh.Signer, error) {
	signer, err := keyfile.Decrypt(k.pem, passphrase)
	if errors.Is(err, keyfile.ErrWrongPassphrase) {
		return nil, fmt.Errorf("%w for %s", err, k.name)
	} else if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s: %w", k.name, err)
	}
	return signer, nil
}

// offer is a public key or certificate to show to the server. Its private half is only sought
// once the server has said that it would do, so nobody is asked for a needless passphrase.
type offer struct {
	public     ssh.PublicKey
	algorithms []string
	private    func() (ssh.Signer, error)
	failed     func(error)
}

func (o *offer) PublicKey() ssh.PublicKey { return o.public }
func (o *offer) Algorithms() []string     { return o.algorithms }

func (o *offer) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return o.SignWithAlgorithm(rand, data, o.algorithms[0])
}

func (o *offer) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	signer, err := o.private()
	if flexible, ok := signer.(ssh.AlgorithmSigner); ok {
		signature, err = flexible.SignWithAlgorithm(rand, data, algorithm)
	} else if err == nil {
		signature, err = signer.Sign(rand, data)
	}
	if err != nil {
		o.failed(err)
	}
	return signature, err
}

// fileVersion is the key for what was parsed from a file, which a play may write and then connect with.
type fileVersion struct {
	path  string
	stamp cache.Stamp
}

func versionOf(path string) fileVersion {
	return fileVersion{path, cache.StampOf(path)}
}
