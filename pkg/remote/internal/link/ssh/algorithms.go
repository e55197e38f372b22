package ssh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link/ssh/sshconfig"
)

// family is the algorithms for one purpose. As in ssh, the weak ones must be asked for.
type family struct {
	option   string
	defaults []string // in order of preference: the cheapest that is strong comes first
	weak     []string
}

var (
	keyExchanges = family{"KexAlgorithms", []string{
		ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeECDHP256, ssh.KeyExchangeCurve25519, "curve25519-sha256@libssh.org",
		ssh.KeyExchangeECDHP384, ssh.KeyExchangeECDHP521,
		ssh.KeyExchangeDH14SHA256, ssh.KeyExchangeDHGEXSHA256, ssh.KeyExchangeDH16SHA512,
	}, []string{ssh.InsecureKeyExchangeDH14SHA1, ssh.InsecureKeyExchangeDHGEXSHA1, ssh.InsecureKeyExchangeDH1SHA1}}

	ciphers = family{"Ciphers", []string{
		ssh.CipherAES128GCM, ssh.CipherAES256GCM, ssh.CipherChaCha20Poly1305,
		ssh.CipherAES128CTR, ssh.CipherAES192CTR, ssh.CipherAES256CTR,
	}, []string{ssh.InsecureCipherAES128CBC, ssh.InsecureCipherTripleDESCBC}}

	macs = family{"MACs", []string{
		ssh.HMACSHA256ETM, ssh.HMACSHA512ETM, ssh.HMACSHA256, ssh.HMACSHA512, ssh.HMACSHA1,
	}, []string{ssh.InsecureHMACSHA196}}

	signatures = []string{
		ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
		ssh.CertAlgoSKED25519v01, ssh.CertAlgoSKECDSA256v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoSKED25519, ssh.KeyAlgoSKECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}
	weakSignatures = []string{ssh.CertAlgoRSAv01, ssh.KeyAlgoRSA}

	hostKeySignatures = family{"HostKeyAlgorithms", signatures, weakSignatures}
	userKeySignatures = family{"PubkeyAcceptedAlgorithms", signatures, weakSignatures}
	caSignatures      = family{"CASignatureAlgorithms", signatures, weakSignatures}
)

// choose applies an option's list: names or patterns that replace the defaults, or that are
// added to them (+), taken from them (-) or put before them (^).
func (f family) choose(list string) ([]string, error) {
	if list == "" {
		return f.defaults, nil
	}
	var named []string
	for pattern := range strings.SplitSeq(strings.TrimLeft(list, "+-^"), ",") {
		for _, name := range slices.Concat(f.defaults, f.weak) {
			if sshconfig.Match([]string{pattern}, name) && !slices.Contains(named, name) {
				named = append(named, name)
			}
		}
	}
	chosen := named
	switch list[0] {
	case '+':
		chosen = slices.Concat(f.defaults, without(named, f.defaults))
	case '-':
		chosen = without(f.defaults, named)
	case '^':
		chosen = slices.Concat(named, without(f.defaults, named))
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("ssh option %s leaves none of the supported algorithms: %s", f.option, strings.Join(f.defaults, ", "))
	}
	return chosen, nil
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

// negotiable returns a configuration with the algorithms that the handshake may agree on.
func negotiable(lists sshconfig.Algorithms) (config *ssh.ClientConfig, err error) {
	choose := func(f family, list string) []string {
		chosen, failure := f.choose(list)
		err = cmp.Or(err, failure)
		return chosen
	}
	config = &ssh.ClientConfig{}
	config.KeyExchanges = choose(keyExchanges, lists.KeyExchanges)
	config.Ciphers = choose(ciphers, lists.Ciphers)
	config.MACs = choose(macs, lists.MACs)
	config.HostKeyAlgorithms = choose(hostKeySignatures, lists.HostKeys)
	return config, err
}

// keyTypeOf returns the type of the keys that sign with an algorithm.
func keyTypeOf(algorithm string) string {
	switch algorithm {
	case ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSASHA512:
		return ssh.KeyAlgoRSA
	case ssh.CertAlgoRSASHA256v01, ssh.CertAlgoRSASHA512v01:
		return ssh.CertAlgoRSAv01
	}
	return algorithm
}

const certificateMark = "-cert-v01@openssh.com"

// withoutCertificate returns the algorithm by which the key inside a certificate signs.
func withoutCertificate(algorithm string) string {
	plain, isCertificate := strings.CutSuffix(algorithm, certificateMark)
	if isCertificate && strings.HasPrefix(plain, "sk-") {
		return plain + "@openssh.com"
	}
	return plain
}
