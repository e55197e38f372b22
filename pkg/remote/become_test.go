package remote_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fleetpipe/fleetpipe/internal/testenv"
	"github.com/fleetpipe/fleetpipe/pkg/internal/cache"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/value"
)

func needNamespace(t *testing.T) {
	t.Helper()
	if os.Getuid() != 0 || exec.Command("unshare", "-m", "true").Run() != nil {
		t.Skip("this needs root and a private mount namespace")
	}
}

const becomePassword = "tr0ub4dor &3"

// withAccounts returns a host whose logins are alice's. She, bob and root have becomePassword.
// Their accounts exist only in each login's own mount namespace. Rules that start with "permit" are for doas.
func withAccounts(t *testing.T, sudoers string) *target {
	needNamespace(t)
	testenv.Need(t, "sudo")
	h := withLogin(t, `cd /; exec unshare -m sh -ec '
		for name in passwd shadow sudoers pam.d; do mount --bind ~/etc/$name /etc/$name; done
		[ ! -e ~/etc/doas.conf ] || mount -t overlay -o lowerdir=$HOME/etc:/etc none /etc
		mount -t tmpfs none /run; install -d -o 4001 /run/alice; install -d -o 4002 /run/bob; mkdir /run/root
		HOME=/run/alice exec setpriv --reuid 4001 --regid 4001 --clear-groups sh -c "$SSH_ORIGINAL_COMMAND"'`)
	s := h.server
	hash := strings.TrimSpace(s.Run("openssl", "passwd", "-6", "-in", s.Write("password", becomePassword+"\n")))
	s.Write("etc/shadow", fmt.Sprintf("root:%s:19000::::::\nalice:%[1]s:19000::::::\nbob:%[1]s:19000::::::\n", hash))
	if strings.HasPrefix(sudoers, "permit") {
		testenv.Need(t, "doas")
		s.Write("etc/doas.conf", sudoers+"\n")
		_ = os.Chmod(s.Path("etc"), 0o755)
	}
	s.Write("etc/sudoers", "Defaults !fqdn, !syslog, !mail_badpass, !mail_no_user, !mail_no_perms, use_pty, lecture=never\n"+sudoers+"\n")
	h.write("etc/passwd", "root:x:0:0::/run/root:/bin/sh\nalice:x:4001:4001::/run/alice:/bin/sh\nbob:x:4002:4002::/run/bob:/bin/sh\n")
	for _, service := range []string{"sudo", "sudo-i", "su", "su-l", "doas"} {
		rootIsFree := map[bool]string{true: "auth sufficient pam_rootok.so\n"}[strings.HasPrefix(service, "su-") || service == "su"]
		h.write("etc/pam.d/"+service, rootIsFree+"auth required pam_unix.so nodelay\naccount required pam_permit.so\nsession required pam_permit.so\n")
	}
	_ = os.Chmod(h.home, 0o755)
	return h
}

// becomes sets the host's become settings. The runner takes alice's logins for root's, hence AllowSameUser.
func (h *target) becomes(as record.Become) {
	as.Enabled, as.AllowSameUser = new(true), true
	h.access.Become = as
}

const (
	sudoWithPassword = "alice ALL=(ALL) ALL"
	sudoWithout      = "alice ALL=(ALL) NOPASSWD: ALL"
	requireTTY       = "Defaults requiretty\n"
)

func TestBecome(t *testing.T) {
	for name, c := range map[string]struct {
		sudoers string
		as      record.Become
	}{
		"sudo":                      {sudoWithout, record.Become{}},
		"sudo with unused password": {sudoWithout, record.Become{Password: becomePassword, User: "bob"}},
		"sudo with password":        {sudoWithPassword, record.Become{Password: becomePassword, Flags: "-HSn"}},
		"sudo as a login":           {sudoWithPassword, record.Become{Password: becomePassword, Flags: "-i", User: "bob"}},
		"requiretty":                {requireTTY + sudoWithout, record.Become{User: "bob"}},
		"requiretty with password":  {requireTTY + sudoWithPassword, record.Become{Password: becomePassword}},
		"a rule for Ansible":        {"alice ALL=(ALL) NOPASSWD: /bin/sh -c echo BECOME-SUCCESS-[a-z]* ; *", record.Become{}},
		"doas":                      {"permit nopass alice", record.Become{Method: "community.general.doas"}},
		"doas with password":        {"permit alice as bob", record.Become{Method: "doas", Password: becomePassword, User: "bob"}},
		"su":                        {"", record.Become{Method: "su", Password: becomePassword}},
		"su through sudo":           {sudoWithPassword, record.Become{Method: "su", Exe: "sudo su -", Password: becomePassword, User: "bob"}},
		"su as a login":             {"", record.Become{Method: "ansible.builtin.su", Password: becomePassword, Flags: "-l", User: "bob"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := withAccounts(t, c.sudoers)
			h.access.Connection.Python = ""
			h.want(python(`r["x"] = os.getuid()`), "x", "4001")
			h.becomes(c.as)
			uid, data := map[string]string{"": "0", "bob": "4002"}[c.as.User], noise(300000)
			h.want(python(`r["x"] = os.getuid()`), "x", uid)
			h.want(withFile(python(digestOfFile), "f", data), "x", cache.Digest(data))
			h.want(shell("id -u; cat"), "stdout", uid+"\n")
			h.want(withFile(shell(`cat "$FLEETPIPE_FILES"/f`), "f", data[:9999]), "stdout", string(data[:9999]))

			_ = os.Chmod(h.write("pid", ""), 0o666)
			h.wantCancelled(shell(h.sleeper("pid")), "pid")
		})
	}
}

func TestBecomeFailures(t *testing.T) {
	for _, c := range []struct{ sudoers, method, password, message string }{
		{sudoWithPassword, "sudo", "", "Missing sudo password"},
		{sudoWithPassword, "sudo", "wrong", "Incorrect sudo password"},
		{requireTTY + sudoWithPassword, "sudo", "", "Missing sudo password"},
		{requireTTY + sudoWithPassword, "sudo", "wrong", "Incorrect sudo password"},
		{"", "sudo", becomePassword, "alice is not in the sudoers"},
		{"permit alice", "doas", "", "Missing doas password"},
		{"permit alice", "doas", "wrong", "Incorrect doas password"},
		{"permit bob", "doas", becomePassword, "not permitted"},
		{"", "su", "", "Missing su password"},
		{"", "su", "wrong", "Incorrect su password"},
	} {
		t.Run(c.message, func(t *testing.T) {
			t.Parallel()
			h := withAccounts(t, c.sudoers)
			h.becomes(record.Become{Method: c.method, Password: c.password})
			wantFailure(t, h.run(python("")), record.Failed, c.message)
			if c.password == "wrong" {
				wantFailure(t, h.run(shell("true")), record.Failed, "not tried again")
			}
		})
	}
}

func TestWrongBecomePasswordLocksNobodyOut(t *testing.T) {
	t.Parallel()
	h := withAccounts(t, sudoWithPassword+"\nalice ALL=(bob) NOPASSWD: ALL")
	h.becomes(record.Become{Password: "wrong"})
	var group sync.WaitGroup
	var sent atomic.Int64
	for i := range 8 {
		group.Go(func() {
			outcome := h.Run(t.Context(), fmt.Sprint("h", i), h.job(shell("true")))
			wantFailure(t, outcome, record.Failed, "password")
			if strings.HasPrefix(value.Field[string](outcome.Result, "msg"), "Incorrect") {
				sent.Add(1)
			}
		})
	}
	group.Wait()
	if sent.Load() != 3 {
		t.Errorf("the password was tried %d times", sent.Load())
	}
	h.access.Become.User = "bob"
	h.want(shell("id -un"), "stdout", "bob\n")
}

func TestBecomingOneselfRunsNoProgram(t *testing.T) {
	eachLink(t, func(t *testing.T, h *target) {
		me := strings.TrimSpace(h.get(shell("id -un"), "stdout"))
		h.access.Become = record.Become{Enabled: new(true), User: me, Exe: "false"}
		h.want(shell("true"), "rc", "0")
		h.access.Become.AllowSameUser = true
		wantFailure(t, h.run(shell("true")), record.Failed, "failed with status 1")
	})
}

func TestPromptInAnotherLanguage(t *testing.T) {
	t.Parallel()
	h := local(t)
	su := h.write("su", "#!/bin/sh\nprintf 'Last login: today\\n密码：' >&2; read -r p; [ \"$p\" = secret ] && exec sh -c \"$3\"")
	h.becomes(record.Become{Method: "su", User: "bob", Exe: su, Password: "secret"})
	h.want(shell("echo in"), "stdout", "in\n")
}

func TestAListedPromptOnStdout(t *testing.T) {
	t.Parallel()
	h := local(t)
	su := h.write("su", "#!/bin/sh\nprintf 'Say it? '; read -r p; [ \"$p\" = secret ] && exec sh -c \"$3\"")
	prompts, _ := record.Options{}.With("prompt_l10n", value.NewList("say it"))
	h.becomes(record.Become{Method: "su", User: "bob", Exe: su, Password: "secret", Options: prompts})
	h.want(shell("echo in"), "stdout", "in\n")
}

func TestATerminalIsTriedWhateverTheLanguage(t *testing.T) {
	t.Parallel()
	h := local(t)
	su := h.write("su", "#!/bin/sh\n[ -t 0 ] && exec sh -c \"$3\"; echo 抱歉 >&2; exit 1")
	h.becomes(record.Become{Method: "su", User: "bob", Exe: su})
	h.want(shell("echo in"), "stdout", "in\n")
}

func TestSudoRunsTheNamedShellInTheNamedDir(t *testing.T) {
	t.Parallel()
	zsh := testenv.Need(t, "zsh")
	h := withAccounts(t, "alice ALL=(ALL) NOPASSWD: /bin/bash, "+zsh)
	chdir, _ := record.Options{}.With("sudo_chdir", "/usr")
	h.becomes(record.Become{Options: chdir})
	for _, h.access.Connection.Shell = range []string{"/bin/bash", zsh} {
		h.want(shell("echo {a,b} $PWD"), "stdout", "a b /usr\n")
		h.want(python(`r["x"] = os.getuid(), os.getcwd()`), "x", "[0, '/usr']")
	}
}

func TestTheExecutableSettingRunsLocalCommands(t *testing.T) {
	h := local(t)
	h.want(shell("echo $0"), "stdout", "/bin/sh\n")
	h.access.Connection.Options, _ = record.Options{}.With("executable", "/bin/bash")
	h.want(shell("echo $0"), "stdout", "/bin/bash\n")
}

func TestASlowLoginAfterSudoIsNoPrompt(t *testing.T) {
	t.Parallel()
	h := local(t)
	sudo := h.write("sudo", "#!/bin/sh\nprintf 'Loading modules:' >&2; sleep 1.5; while [ $1 != /bin/sh ]; do shift; done; exec \"$@\"")
	h.becomes(record.Become{User: "bob", Exe: sudo, Password: "echo leaked"})
	h.want(shell("echo in"), "stdout", "in\n")
}

func TestNoSecretIsInAnyProcessArguments(t *testing.T) {
	t.Parallel()
	h := withAccounts(t, sudoWithPassword)
	h.becomes(record.Become{Password: becomePassword})
	for _, job := range []*record.Job{
		shell(": tr0ub4dor; cat /proc/[0-9]*/cmdline; true"),
		python(`"tr0ub4dor"; r["stdout"] = subprocess.getoutput("cat /proc/[0-9]*/cmdline | tr -cd ' -~'")`),
	} {
		job.Environment = map[string]string{"TOKEN": "tr0ub4dor", "PYTHON_TOKEN": "tr0ub4dor"}
		if arguments := h.get(job, "stdout"); strings.Contains(arguments, "tr0ub4dor") || !strings.Contains(arguments, "sudo") {
			t.Errorf("the processes are %q", arguments)
		}
	}
}
