"""Tell whether a new login, become and Python might differ from the ones that started this process."""

import os
import pwd
import stat
import sys
import time

from .startup import included_paths, named_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Iterable, List, Optional, Set, Tuple

    Stamp = Optional[Tuple[int, ...]]

# These count when a connection is made. A folder stands for all that is in it.
CONNECTION_FILES = "/etc/passwd /etc/group /etc/shadow /etc/environment /etc/pam.d /etc/security".split()
SSHD_FILES = "/etc/ssh/sshd_config /etc/ssh/sshd_config.d".split()
# These count at each login or become, or are read once by the C library.
SYSTEM_FILES = """/etc/login.defs /etc/login.conf /etc/default/locale /etc/default/su /etc/locale.conf /etc/localtime
/usr/lib/locale/locale-archive /etc/nologin /run/nologin /etc/shells /etc/sudo.conf /etc/doas.conf /etc/selinux/config
/etc/nsswitch.conf /etc/ld.so.cache /etc/ld.so.preload /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf
/etc/crypto-policies/back-ends""".split()
RULE_FILES = "/etc/sudoers /etc/sudoers.d /usr/local/etc/sudoers /usr/local/etc/sudoers.d /etc/pam.d".split()
SYSTEM_SCRIPTS = """/etc/profile /etc/profile.d /etc/bashrc /etc/bash.bashrc /etc/zshenv /etc/zprofile /etc/zlogin
/etc/zsh/zshenv /etc/zsh/zprofile /etc/zsh/zlogin /etc/csh.cshrc /etc/csh.login /etc/fish/config.fish /etc/fish/conf.d
/etc/ssh/sshrc""".split()
HOME_SCRIPTS = """.profile .bashrc .bash_profile .bash_login .zshenv .zprofile .zlogin .cshrc .tcshrc .login .kshrc
.config/fish/config.fish .config/fish/conf.d .config/fish/fish_variables .pam_environment .ssh/environment
.ssh/rc""".split()

# What a script may name, but changes all the time, or is large and has no bearing on a task.
UNWATCHED_PREFIXES = "/dev/", "/proc/", "/sys/", "/*", "/tmp/*", "/etc/init.d", "/etc/rc.d"
UNWATCHED_PARTS = "bin/*", "completion"

# Past either of these we can't tell, and so take everything for changed.
MAX_SCANNED_BYTES = 1 << 20
MAX_WATCHED_PATHS = 2000


def stamp(path: str, with_content: bool) -> "Stamp":
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    identity = status.st_dev, status.st_ino, status.st_mode
    if with_content or stat.S_ISREG(status.st_mode):
        return (*identity, status.st_size, status.st_ctime_ns)
    return identity


def with_entries(paths: "Iterable[str]") -> "List[str]":
    """Return the paths, and what those that are folders hold, two levels deep."""
    found = level = list(paths)
    for _ in range(2):
        level = [os.path.join(path, name) for path in level for name in entries(path)]
        found = found + level
    return found


def entries(folder: str) -> "List[str]":
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def changed_since_connecting(seconds: float) -> bool:
    """Report whether a new connection might differ from one that is so many seconds old."""
    stamps = [stamp(path, True) for path in with_entries(CONNECTION_FILES + SSHD_FILES)]
    return any(found and found[-1] > (time.time() - seconds) * 1e9 for found in stamps)


def home_folders() -> "Set[str]":
    """Return the homes of this user and of the one who logged in, in whose home su leaves us."""
    homes = {os.environ.get("HOME", ""), os.environ.get("ZDOTDIR", ""), os.environ.get("PWD", "")}
    for uid in os.geteuid(), os.environ.get("SUDO_UID", ""):
        try:
            homes.add(pwd.getpwuid(int(uid)).pw_dir)
        except (KeyError, ValueError):
            continue
    return homes - {""}


def launchers(python: str) -> "List[str]":
    """Return the programs that may have run on the way here, any of which could be a script."""
    folders = os.environ.get("PATH", "").split(":")
    names = ["sudo", "su", *map(os.path.expanduser, python.split())]
    paths = {os.path.join(folder, name) for folder in folders for name in names}
    return [path for path in paths if os.path.isfile(path)]


class Watch:
    """The state, at its making, of the files that shape a login, become and Python's start."""

    def __init__(self, python: str) -> None:
        self._stamps: "Dict[Tuple[str, bool], Stamp]" = {}
        self._budget = MAX_SCANNED_BYTES
        self._hostname = os.uname().nodename
        user_site = getattr(sys.modules.get("site"), "USER_SITE", None) or ""
        self._add([sys.executable, *sys.path, user_site, "/usr/lib/locale", *with_entries(CONNECTION_FILES)])
        self._add(SYSTEM_FILES)
        self._add_rules()
        homes = home_folders()
        self._add(homes, with_content=False)  # for a mount over one
        shared = [*SYSTEM_SCRIPTS, os.environ.get("BASH_ENV", ""), *launchers(python)]
        self._add_scripts(shared, os.path.expanduser("~"))
        for home in homes:
            self._add_scripts([os.path.join(home, name) for name in HOME_SCRIPTS], home)

    def add_packages(self, names: "Iterable[str]") -> None:
        """Watch the files of those packages that this process has imported."""
        folders = [folder for name in names for folder in getattr(sys.modules.get(name), "__path__", [])]
        for folder in folders:
            if (folder, True) not in self._stamps:
                self._add([folder, *(os.path.join(folder, name) for name in entries(folder) if name != "__pycache__")])

    def has_changed(self) -> bool:
        if self._budget <= 0 or len(self._stamps) >= MAX_WATCHED_PATHS or os.uname().nodename != self._hostname:
            return True
        return any(stamp(*watched) != then for watched, then in self._stamps.items())

    def _add(self, paths: "Iterable[str]", with_content: bool = True) -> None:
        for path in paths:
            if path and (path, True) not in self._stamps and len(self._stamps) < MAX_WATCHED_PATHS:
                self._stamps[path, with_content] = stamp(path, with_content)

    def _read(self, path: str) -> str:
        """Return a file's text, or nothing for a program or for what is not a regular file."""
        if self._budget <= 0 or not os.path.isfile(path):
            return ""
        try:
            with open(path, "rb") as file:
                start = file.read(256)
                data = b"" if b"\0" in start else start + file.read(self._budget)
        except OSError:
            return ""
        self._budget -= len(data)
        return os.fsdecode(data.replace(b"\0", b""))

    def _add_rules(self) -> None:
        queue = with_entries(RULE_FILES)
        for path in queue:  # which grows meanwhile
            self._add([path])
            named = [os.path.join(os.path.dirname(path), name) for name in included_paths(self._read(path))]
            queue += [other for other in with_entries(named) if other not in queue]

    def _add_scripts(self, scripts: "List[str]", home: str) -> None:
        variables = dict(os.environ, HOME=home)
        queue = with_entries(scripts)
        self._add(queue)
        seen = set(queue)
        for script in queue:  # which grows meanwhile
            for named, is_script in named_paths(self._read(script), os.path.dirname(script), variables):
                paths = self._add_named(os.path.normpath(named))
                if is_script:
                    queue += set(paths) - seen
                    seen.update(paths)

    def _add_named(self, path: str) -> "List[str]":
        """Watch a path or pattern from a script, and return the files that it stands for."""
        folder, name = os.path.split(path)
        if path.startswith(UNWATCHED_PREFIXES) or any(part in path for part in UNWATCHED_PARTS):
            return []
        if "*" not in path:
            is_collection = name.endswith(".d")  # whereas ~/bin matters only by being there
            paths = with_entries([path]) if is_collection else [path]
            self._add(paths, with_content=is_collection)
            return paths
        from fnmatch import filter as matching

        folders = self._add_named(folder) if "*" in folder else [folder]
        paths = [os.path.join(parent, entry) for parent in folders for entry in matching(entries(parent), name)]
        self._add(folders)
        self._add(paths, with_content=False)
        return paths
