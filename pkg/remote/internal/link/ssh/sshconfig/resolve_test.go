package sshconfig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fleetpipe/fleetpipe/internal/diag"
	"github.com/fleetpipe/fleetpipe/internal/testenv"
)

// resolverIn writes files into a new home directory. DIR in their text stands for that directory.
func resolverIn(t testing.TB, files map[string]string) (*Resolver, string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	return NewResolver(&Local{
		User: account.Username, Home: dir, Dir: dir, SystemDir: dir + "/etc", Hostname: "desk.example",
		Env: []string{"PATH=" + os.Getenv("PATH"), "KEYS=/keys", "SOCK=/agent"},
	}), dir
}

func resolve(t testing.TB, r *Resolver, request Request) *Host {
	t.Helper()
	host, err := r.Resolve(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return host
}

func TestAgreesWithSSH(t *testing.T) {
	ssh := testenv.Need(t, "ssh")
	for name, config := range map[string]string{
		"first wins":  "Host web*\n User a\n Port 1\nHost *\n User b\n Port=2\n IdentityFile /k2\nHost web1\n Port 3\n IdentityFile /k3",
		"patterns":    "Host * !web2 !d?\n User a\nHost WEB1 \"db\"\n hostname = %h.Example.COM # note\r\n",
		"include":     "Host web1\n Include DIR/conf/*\n Port 5\nHost db\nInclude DIR/missing",
		"match host":  "Host web1\n HostName a.example\nMatch host A.*,db\n User x\nMatch originalhost web1 user x\n Port 7\nMatch !host db\n Port 8",
		"match user":  "Match user ops\n Port 9\nMatch localuser * host web?\n Port 10\nMatch all\n User z",
		"match exec":  "Match exec \"test %h = db\"\n User x\nMatch !exec false host web2\n Port 11",
		"match final": "Host web1\n HostName db\nMatch final host db\n Port 12\nHost db\n User second\n HostName ignored.for.web1",
		"proxies":     "Host web1\n ProxyCommand nc -X 5 gate 22\nHost web2\n ProxyJump none\nHost *\n ProxyCommand other",
		"globs":       "Include DIR/conf/[!a]* DIR/conf/[ DIR/conf/.h*\nServerAliveInterval 1w1d",
		"canonical":   "CanonicalizeHostname yes\nHost web1\n HostName db\nMatch canonical host db\n Port 13",
		"spellings":   "StrictHostKeyChecking off\nIdentitiesOnly TRUE\nServerAliveInterval 1m30\nIgnoreUnknown Fancy*\nFancyThing 1",
	} {
		r, dir := resolverIn(t, map[string]string{
			"config":       config + "\nHost *\n IdentityFile /last\n ServerAliveInterval 5\n",
			"conf/.hidden": "Port 44\nIdentityFile /hidden",
			"conf/a":       "User included\nHost db\n Port 4", "conf/b": "Host *\n IdentityFile \"/a key\"",
		})
		for _, destination := range []string{"web1", "web2", "WEB1", "db", "ops@db", "-l me -p 99 -i " + dir + "/config web1"} {
			words := strings.Fields("-F " + dir + "/config " + destination)
			out, err := exec.CommandContext(t.Context(), ssh, append([]string{"-G"}, words...)...).Output()
			if err != nil {
				t.Fatalf("%s: ssh -G %s: %v", name, destination, err)
			}
			want := map[string]string{"proxycommand": ""}
			for line := range strings.Lines(string(out)) {
				key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
				want[key] = strings.TrimSpace(want[key] + " " + value)
			}
			host := resolve(t, r, Request{Host: words[len(words)-1], CommonArgs: strings.Join(words[:len(words)-1], " ")})
			for key, got := range map[string]any{
				"hostname": host.HostName, "port": host.Port, "user": host.Login.User, "proxycommand": host.ProxyCommand,
				"identityfile": strings.Join(host.Login.IdentityFiles, " "), "serveraliveinterval": host.Timing.AliveInterval.Seconds(),
				"identitiesonly":        map[bool]string{true: "yes", false: "no"}[host.Login.IdentitiesOnly],
				"stricthostkeychecking": map[Checking]string{Ask: "ask", Unchecked: "false"}[host.Trust.Checking],
			} {
				if fmt.Sprint(got) != want[key] {
					t.Errorf("%s, %s: %s is %v; ssh says %s", name, destination, key, got, want[key])
				}
			}
		}
	}
}

// The answers are those of "ssh -G" from OpenSSH 10.5.
func TestAgreesWithOpenSSH10(t *testing.T) {
	for config, want := range map[string]string{
		"User %h-%n-%p-100%%\nHostName real":                     "real-web-22-100%",
		"User ${KEYS}":                                           "/keys",
		"Match host=web originalhost=w*\n User yes":              "yes",
		"Match version OpenSSH_*\n User yes":                     "yes",
		"Match version OpenSSH_1.*\n User no\nHost *\n User yes": "yes",
		"Match sessiontype exec command *\n User yes":            "yes",
		"Match command \"\"\n User no\nHost *\n User yes":        "yes",
		"Match tagged \"\"\n User yes":                           "yes",
		"Match tagged *\n User no\nHost *\n User yes":            "yes",
		"Include DIR/%h.conf":                                    "included",
	} {
		r, _ := resolverIn(t, map[string]string{".ssh/config": config, "web.conf": "User included"})
		if got := resolve(t, r, Request{Host: "web"}).Login.User; got != want {
			t.Errorf("%q gave the user %q", config, got)
		}
		if got := resolve(t, r, Request{Host: "web", User: "100%h"}).Login.User; got != "100%h" {
			t.Errorf("a variable's user became %q", got)
		}
	}
}

func TestCanonicalNames(t *testing.T) {
	r, _ := resolverIn(t, map[string]string{".ssh/config": "CanonicalizeHostname yes\nCanonicalDomains a.test b.test\nHost *.b.test\n Port 2"})
	r.local.LookupHost = func(_ context.Context, name string) ([]string, error) {
		if strings.HasSuffix(name, ".b.test.") && !strings.HasPrefix(name, "gone") {
			return []string{"192.0.2.1"}, nil
		}
		return nil, os.ErrNotExist
	}
	for request, want := range map[Request]string{
		{Host: "web"}: "web.b.test:2", {Host: "web.b.test."}: "web.b.test:2", {Host: "gone"}: "gone:22", {Host: "x.y.z"}: "x.y.z:22",
		{Host: "::1"}: "[::1]:22", {Host: "web", ProxyCommand: "nc"}: "web:22",
	} {
		if got := resolve(t, r, request).Address(); got != want {
			t.Errorf("%+v gave %s", request, got)
		}
	}
}

func TestSomeFlagsBeatEarlierOptions(t *testing.T) {
	r, _ := resolverIn(t, nil)
	for args, want := range map[string]string{"-o ForwardAgent=yes -a": "", "-o ForwardAgent=no -A": "/agent", "-A -a": "", "-A -o ForwardAgent=no": "/agent"} {
		if got := resolve(t, r, Request{Host: "web", Args: "-o IdentityAgent=$SOCK", CommonArgs: args}).ForwardAgent; got != want {
			t.Errorf("%s forwards %q", args, got)
		}
	}
}

func TestRanksAsAnsibleDoes(t *testing.T) {
	r, _ := resolverIn(t, map[string]string{".ssh/config": "Host web\n Port 5", "etc/ssh_config": "Port 6\nConnectTimeout 7"})
	for want, request := range map[int]Request{
		1: {Host: "web", Args: "-C -o ControlMaster=auto -o ControlPersist=60s -p1", Port: 2},
		2: {Host: "web", Port: 2, CommonArgs: "-p 3"},
		3: {Host: "web", CommonArgs: "-qp 3", ExtraArgs: "-oPort=4"},
		4: {Host: "web", ExtraArgs: "-o 'Port 4'"},
		5: {Host: "web"},
		6: {Host: "db"},
	} {
		if host := resolve(t, r, request); host.Port != want || host.Timing.Timeout != 7*time.Second || host.Warnings != nil {
			t.Errorf("%+v gave %+v", request, host)
		}
	}
	if host := resolve(t, r, Request{Host: "web", CommonArgs: "-F none"}); host.Port != 22 || host.Timing.Timeout != 10*time.Second {
		t.Errorf("-F none gave %+v", host)
	}
}

func TestTokensAndPaths(t *testing.T) {
	r, dir := resolverIn(t, map[string]string{".ssh/config": "Include more", ".ssh/more": `HostName %h.example
		IdentityFile ~/%r@%h:%p
		IdentityFile ${KEYS}/%n-%L-100%%
		IdentityFile relative
		IdentityAgent $SOCK
		ForwardAgent yes
		ProxyCommand sh -c "nc %h %p" # ${KEYS}`})
	host := resolve(t, r, Request{Host: "web", User: "me"})
	want := []string{dir + "/me@web.example:22", "/keys/web-desk-100%", dir + "/relative"}
	if !reflect.DeepEqual(host.Login.IdentityFiles, want) || host.ForwardAgent != "/agent" || host.ProxyCommand != `sh -c "nc web.example 22" # ${KEYS}` {
		t.Errorf("got %+v", host)
	}
}

func TestJumpChains(t *testing.T) {
	r, _ := resolverIn(t, map[string]string{"config": "Host a\n ProxyJump gate\nHost b\n ProxyJump unused\nHost *\n User u"})
	var hops []string
	for host := resolve(t, r, Request{Host: "web", User: "me", CommonArgs: "-F config -J a,x@b:2,ssh://[::1]:3,[::2]"}); host != nil; host = host.Jump {
		hops = append(hops, host.Login.User+"@"+host.Address())
	}
	if got := strings.Join(hops, " "); got != "me@web:22 u@[::2]:22 u@[::1]:3 x@b:2 u@a:22 u@gate:22" {
		t.Errorf("got %s", got)
	}
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	for _, c := range []struct{ config, system, args, warning, refusal string }{
		{config: "Host other\n PKCS11Provider /x\n Nonsense 1"},
		{config: "PKCS11Provider none\nCompression no\nControlPath ~/%C\nLogLevel ERROR"},
		{system: "GSSAPIAuthentication yes\nMatch final all\n GSSAPIKexAlgorithms gss-*\n ForwardX11Trusted yes"},
		{config: "RemoteForward 1 a:2", args: "-o ClearAllForwardings=yes"},
		{config: "\nVisualHostKey yes", warning: "config:2: ssh option VisualHostKey"},
		{config: "LocalForward 1 a:2", warning: "LocalForward"},
		{args: "-X", warning: "ForwardX11"},
		{args: "-L 1:a:2", refusal: "LocalForward is not supported"},
		{config: "\nProxyUseFdpass yes", refusal: "config:2: ssh option ProxyUseFdpass is not supported"},
		{system: "CanonicalizeHostname yes\nCanonicalizePermittedCNAMEs *:*", refusal: "CanonicalizePermittedCNAMEs"},
		{config: "CanonicalizeHostname yes\nCanonicalizeFallbackLocal no", refusal: "none of the CanonicalDomains"},
		{config: "TunnelDevice any:any\nDSAAuthentication yes\nKerberosAuthentication no\nUserKnownHostsFile2 /x", args: "-g -E log"},
		{config: "VerifyHostKeyDNS yes", warning: "VerifyHostKeyDNS"},
		{config: "ServerAliveInterval 1y", refusal: "it is not a time"},
		{args: "-w any", refusal: "Tunnel is not supported"},
		{args: "-o StrictHostKeyCheking=no", refusal: "did you mean stricthostkeychecking?"},
		{args: "-o StrictHostKeyChecking=maybe", refusal: `"maybe" is not one of`},
		{args: "-W a:1", refusal: `"-W" is not supported`},
		{args: "-o ProxyCommand=ssh bastion", refusal: "belongs to no flag"},
		{args: "-o 'Port 1", refusal: "not closed"},
		{args: "-o", refusal: "has no value"},
		{args: "-p 65536", refusal: "from 1 to 65535"},
		{args: "-F gone", refusal: "no such file"},
		{args: "-J a:b", refusal: "[user@]host[:port]"},
		{config: "User a b", refusal: "config:1: ssh option User: it takes one value"},
		{config: "IdentityFile %z", refusal: `"%z" is not a token`},
		{config: "IdentityFile ${UNSET}", refusal: `"UNSET" is not set`},
		{config: "Match weather fine", refusal: `"weather" is not supported`},
		{config: "Include config", refusal: "more than 16 deep"},
	} {
		r, _ := resolverIn(t, map[string]string{".ssh/config": c.config, "etc/ssh_config": c.system})
		var warning, refusal string
		if host, err := r.Resolve(t.Context(), Request{Host: "web", CommonArgs: c.args}); err != nil {
			refusal = err.Error() + diag.Hint(err)
		} else {
			warning = strings.Join(host.Warnings, "\n")
		}
		for _, pair := range [][2]string{{warning, c.warning}, {refusal, c.refusal}} {
			if got, want := pair[0], pair[1]; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%+v gave %q", c, got)
			}
		}
	}
}

func TestConfigOpenToAllIsRefused(t *testing.T) {
	r, dir := resolverIn(t, map[string]string{".ssh/config": "Port 1"})
	if err := os.Chmod(dir+"/.ssh/config", 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Resolve(t.Context(), Request{Host: "web"}); err == nil || !strings.Contains(err.Error(), "anyone may write") {
		t.Errorf("got %v", err)
	}
}

func FuzzPatternsAgreeWithPathMatch(f *testing.F) {
	for _, seed := range [][2]string{{"a*b?c", "axxbbyc"}, {"*", ""}, {"*a*a*b", "aaaa"}, {"?", ""}, {"a**", "a"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if strings.ContainsFunc(pattern+name, func(c rune) bool { return c > '~' || strings.ContainsRune(`[\/`, c) }) {
			return
		}
		if want, _ := path.Match(pattern, name); fits(pattern, name) != want {
			t.Errorf("fits(%q, %q) is not %v", pattern, name, want)
		}
	})
}

func FuzzCommandLine(f *testing.F) {
	for _, seed := range []string{`-o "User 'a b'" -4qi~/%h -J a,b:1`, `-o ConnectTimeout="" -i ''`, `-o '=' \`, "-J ,", "-o 'User=\"\"'"} {
		f.Add(seed)
	}
	r, _ := resolverIn(f, nil)
	f.Fuzz(func(t *testing.T, args string) {
		host, err := r.Resolve(t.Context(), Request{Host: "web", CommonArgs: args, ExtraArgs: "-F none"})
		if err == nil && (host.HostName == "" || host.Port < 1 || host.Timing.Timeout <= 0) {
			t.Errorf("%q gave %+v", args, host)
		}
	})
}

func BenchmarkResolveAmong1000(b *testing.B) {
	var config strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&config, "Host h%d\n IdentityFile ~/keys/h%d\n", i, i)
	}
	r, _ := resolverIn(b, map[string]string{".ssh/config": config.String()})
	for b.Loop() {
		resolve(b, r, Request{Host: "h500", CommonArgs: "-o UserKnownHostsFile=known_hosts"})
	}
}
