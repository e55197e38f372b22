package sshconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/spell"
)

var oldSpellings = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication",
	"dsaauthentication":               "pubkeyauthentication",
	"identityfile2":                   "identityfile",
	"rsaminsize":                      "requiredrsasize",
	"skeyauthentication":              "kbdinteractiveauthentication",
	"tisauthentication":               "kbdinteractiveauthentication",
	"pubkeyacceptedkeytypes":          "pubkeyacceptedalgorithms",
	"hostbasedkeytypes":               "hostbasedacceptedalgorithms",
	"keepalive":                       "tcpkeepalive",
	"protocolkeepalives":              "serveraliveinterval",
	"setuptimeout":                    "connecttimeout",
	"smartcarddevice":                 "pkcs11provider",
}

// honoured are the options that end up in a Host, or steer how it is found.
var honoured = []string{
	"addressfamily", "batchmode", "bindaddress", "canonicaldomains", "canonicalizefallbacklocal",
	"canonicalizehostname", "canonicalizemaxdots", "casignaturealgorithms", "certificatefile", "checkhostip",
	"ciphers", "clearallforwardings", "connectionattempts", "connecttimeout", "forwardagent", "globalknownhostsfile",
	"hashknownhosts", "hostkeyalgorithms", "hostkeyalias", "hostname", "identitiesonly", "identityagent",
	"identityfile", "ignoreunknown", "kbdinteractiveauthentication", "kexalgorithms", "knownhostscommand", "macs",
	"nohostauthenticationforlocalhost", "passwordauthentication", "port", "preferredauthentications", "proxycommand",
	"proxyjump", "pubkeyacceptedalgorithms", "pubkeyauthentication", "requiredrsasize", "revokedhostkeys", "sendenv",
	"serveralivecountmax", "serveraliveinterval", "setenv", "stricthostkeychecking", "tag", "user",
	"userknownhostsfile",
}

// ignored are the options that leave nothing to honour: they concern ssh's own terminal, log and
// connection sharing, only tune an option that is reported itself, or mean nothing to ssh any more.
var ignored = []string{
	"afstokenpassing", "canonicalizepermittedcnames", "cipher", "compressionlevel", "controlmaster", "controlpath",
	"controlpersist", "enableescapecommandline", "enablesshkeysign", "escapechar", "exitonforwardfailure",
	"fallbacktorsh", "forwardx11timeout", "forwardx11trusted", "gatewayports", "globalknownhostsfile2",
	"gssapiclientidentity", "gssapikexalgorithms", "gssapirenewalforcesrekey", "gssapiserveridentity",
	"gssapitrustdns", "hostbasedacceptedalgorithms", "kbdinteractivedevices", "kerberosauthentication",
	"kerberostgtpassing", "localcommand", "loglevel", "logverbose", "numberofpasswordprompts",
	"obscurekeystroketiming", "permitremoteopen", "protocol", "requesttty", "rhostsauthentication",
	"rhostsrsaauthentication", "rsaauthentication", "streamlocalbindmask", "streamlocalbindunlink", "syslogfacility",
	"tcpkeepalive", "tunneldevice", "useblacklistedkeys", "useprivilegedport", "userknownhostsfile2", "useroaming",
	"usersh", "warnweakcrypto", "xauthlocation",
}

// severity says what becomes of a host that needs an option which we lack.
type severity int

const (
	warn severity = iota
	// refuseOnCommandLine is for what people put in files for their interactive sessions.
	refuseOnCommandLine
	refuse
)

// unsupported are the options that we cannot honour, each with the value at which it asks for nothing.
var unsupported = map[string]struct {
	off      string
	severity severity
}{
	"addkeystoagent":                      {"no", warn},
	"applemultipath":                      {"no", warn},
	"bindinterface":                       {"", refuse},
	"channeltimeout":                      {"none", warn},
	"compression":                         {"no", warn},
	"dynamicforward":                      {"", refuseOnCommandLine},
	"fingerprinthash":                     {"sha256", warn},
	"forkafterauthentication":             {"no", warn},
	"forwardx11":                          {"no", warn},
	"gssapiauthentication":                {"no", warn},
	"gssapidelegatecredentials":           {"no", warn},
	"gssapikeyexchange":                   {"no", warn},
	"hostbasedauthentication":             {"no", warn},
	"ipqos":                               {"none", warn},
	"nohostauthenticationforproxycommand": {"no", warn},
	"localforward":                        {"", refuseOnCommandLine},
	"permitlocalcommand":                  {"no", warn},
	"pkcs11provider":                      {"none", refuse},
	"proxyusefdpass":                      {"no", refuse},
	"refuseconnection":                    {"no", refuse},
	"rekeylimit":                          {"default", warn},
	"remotecommand":                       {"none", refuse},
	"remoteforward":                       {"", refuse},
	"securitykeyprovider":                 {"internal", refuse},
	"sessiontype":                         {"default", refuse},
	"stdinnull":                           {"no", warn},
	"tunnel":                              {"no", refuse},
	"updatehostkeys":                      {"no", warn},
	"usekeychain":                         {"no", warn},
	"verifyhostkeydns":                    {"no", warn}, // known_hosts decides alone, which lets no more keys in
	"versionaddendum":                     {"none", warn},
	"visualhostkey":                       {"no", warn},
}

// checkUnsupported names the options in force that we cannot honour.
func (s *settings) checkUnsupported() (warnings []string, err error) {
	for _, d := range s.inOrder {
		if slices.Contains(honoured, d.key) || slices.Contains(ignored, d.key) {
			continue
		}
		lack, known := unsupported[d.key]
		switch word := strings.ToLower(d.words[0]); {
		case !known && Match(s.list("ignoreunknown"), d.key):
		case !known:
			hint := "correct it, or list it in IgnoreUnknown"
			if near := spell.Nearest(d.key, honoured); near != "" {
				hint = fmt.Sprintf("did you mean %s?", near)
			}
			return nil, diag.WithHint(d.place.Errorf("unknown ssh option %q", d.name), hint)
		case word == lack.off, word == "false" && lack.off == "no":
		case strings.HasSuffix(d.key, "forward") && s.flag("clearallforwardings", false):
		case lack.severity == refuse, lack.severity == refuseOnCommandLine && d.origin == commandLine:
			return nil, diag.WithHint(
				d.place.Errorf("ssh option %s is not supported, and bears on security or routing", d.name),
				"turn it off for this host, or name another configuration with -F in ansible_ssh_common_args")
		case d.origin != systemFile: // a distribution's defaults would warn on every run
			warnings = append(warnings, d.place.Errorf("ssh option %s is not supported, and has no effect", d.name).Error())
		}
	}
	return warnings, nil
}
