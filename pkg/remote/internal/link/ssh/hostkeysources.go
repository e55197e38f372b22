package ssh

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/each"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/knownhosts"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

// askCommand adds what the KnownHostsCommand prints to what is on file. Like ssh, we run it once with no key, to
// learn which kinds to ask for, and once with the key that the server presents.
func (v *verifier) askCommand(ctx context.Context, key ssh.PublicKey) error {
	words := v.host.Trust.Command
	if words == nil {
		return nil
	}
	reason, fingerprint, kind, encoded := "ORDER", "NONE", "NONE", "NONE"
	if key != nil {
		reason, fingerprint, kind, encoded = "HOSTNAME", ssh.FingerprintSHA256(key), key.Type(), base64.StdEncoding.EncodeToString(key.Marshal())
	}
	tokens := strings.NewReplacer("%%", "%", "%H", v.name, "%I", reason, "%f", fingerprint, "%t", kind, "%K", encoded)
	output, err := v.dialer.local.Program(ctx, words[0], each.Map(words[1:], tokens.Replace)...).Output()
	if err != nil {
		return fmt.Errorf("host key verification failed: the KnownHostsCommand: %w", err)
	}
	v.files = append(v.files, knownhosts.Parse("KnownHostsCommand", string(output)))
	v.entries = v.lookup(v.name)
	return nil
}

// checkAddress is CheckHostIP: it refuses a key if the server's address is on file with another of that type.
func (v *verifier) checkAddress(address net.Addr, key ssh.PublicKey) error {
	tcp, isDirect := address.(*net.TCPAddr)
	if !isDirect || !v.host.Trust.CheckIP || v.host.Trust.Checking == sshconfig.Unchecked {
		return nil
	}
	name := knownhosts.Name(tcp.IP.String(), v.host.Port)
	entries := v.lookup(name)
	if find(entries, knownhosts.HostKey, key) != nil {
		return nil
	}
	for _, entry := range entries {
		if entry.Marker == knownhosts.HostKey && entry.Key.Type() == key.Type() {
			return fmt.Errorf("host key verification failed: by CheckHostIP, %s presents %s, which does not match %s", name, describe(key), entry.Place)
		}
	}
	return nil
}

// revocations is a set of public keys in their wire form.
type revocations map[string]bool

func readRevocations(path string) (revocations, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("SSHKRL")) {
		return nil, fmt.Errorf("%s is a binary revocation list; only lists of public keys are supported", path)
	}
	revoked := revocations{}
	for i, line := range bytes.Split(data, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(line)
		if err != nil {
			return nil, diag.Place{File: path, Line: i + 1}.Errorf("not a public key")
		}
		revoked[string(bareKey(key).Marshal())] = true
	}
	return revoked, nil
}
