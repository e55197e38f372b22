"""What dpkg and apt know of a host's packages, read without apt's dependency cache.

That cache takes a third of a second to work out, as it covers every package that could be installed.
"""

import functools
import importlib
import importlib.util
import os
import re
import shutil
import subprocess
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

FIELDS = "Package", "Architecture", "Version", "Status", "Auto-Installed"
SOURCE_SETTINGS = "sourcelist", "sourceparts", "preferences", "preferencesparts"


class Unsure(Exception):
    """Only the module's own way can tell."""


# What any question to a Database may raise. apt's library reports its errors as SystemError.
DOUBTS = Unsure, ImportError, OSError, OverflowError, SystemError, ValueError


class Package(NamedTuple):
    name: str
    architecture: str
    version: str
    status: str

    def is_installed(self) -> bool:
        return self.status.endswith(" ok installed")

    def is_removed(self) -> bool:
        return self.status.endswith((" ok not-installed", " ok config-files"))


def load_library() -> Any:
    """Return apt_pkg, set up as importing apt would leave it."""
    if not importlib.util.find_spec("apt"):
        raise Unsure("the module would look for another Python, or install python3-apt")
    library: Any = importlib.import_module("apt_pkg")
    if "APT" not in library.config:
        try:
            library.init_config()
        except SystemError as error:
            # Half-read settings would pass for whole, so the module must meet this error in its own import.
            library.config, library.init_config = {}, functools.partial(throw, error)
            raise
    library.init_system()
    return library


def throw(error: Exception) -> None:
    raise error


class Database:
    def __init__(self, library: Any) -> None:
        self._library = library
        self._config = library.config
        self._status: str = self._config.find_file("Dir::State::status")
        self._dpkg = os.path.dirname(self._status)
        if os.listdir(self._dpkg + "/updates"):
            raise Unsure("dpkg is at work, or was interrupted")
        if any(self._config.exists("Binary::" + program) for program in ("apt-cache", "apt-mark")):
            raise Unsure("these programs have settings of their own")
        self.packages: Dict[str, List[Package]] = {}  # one for each architecture
        for stanza in self._read(self._status):
            package = Package(*(stanza[field] for field in FIELDS[:4]))
            if not package.is_installed() and not package.is_removed():
                raise Unsure("dpkg has not finished with " + package.name)  # which can make apt fail for any other
            self.packages.setdefault(package.name, []).append(package)
        marks = self._config.find_file("Dir::State::extended_states")
        stanzas = self._read(marks) if os.path.lexists(marks) else []
        # The names that may be marked as automatically installed, in any architecture.
        self.automatic = {stanza["Package"] for stanza in stanzas if stanza["Auto-Installed"] != "0"}

    def _read(self, path: str) -> List[Dict[str, str]]:
        with open(path, "rb") as file:
            return [{field: stanza.get(field, "") for field in FIELDS} for stanza in self._library.TagFile(file)]

    def is_native(self, package: Package) -> bool:
        return package.architecture in ("all", self._config.find("APT::Architecture"))

    def installed_version(self, name: str) -> str:
        """Return the version of a real package that is installed for the host's own architecture."""
        native = [package for package in self.packages.get(name, []) if self.is_native(package)]
        if len(native) != 1 or not native[0].is_installed():
            raise Unsure(name + " is not plainly installed")
        return native[0].version

    def is_removed(self, name: str) -> bool:
        return all(package.is_removed() for package in self.packages.get(name, []))

    def has_files(self, name: str) -> bool:
        """Report whether dpkg has a list of a package's files, in any architecture."""
        return any(
            entry.endswith(".list") and entry[: -len(".list")].partition(":")[0] == name
            for entry in os.listdir(self._dpkg + "/info")
        )

    def fingerprint(self) -> str:
        """Describe all that the answers of apt-cache depend on."""
        paths = [self._status, self._dpkg + "/arch", "/etc/machine-id", self._config.find_dir("Dir::State::lists")]
        paths += [self._config.find_file("Dir::Etc::" + setting) for setting in SOURCE_SETTINGS]
        paths += [os.path.join(path, name) for path in paths if os.path.isdir(path) for name in os.listdir(path)]
        return repr(([(path, stamp(path)) for path in sorted(paths)], os.getgroups(), self._config.dump()))

    def ask(self, *words: str) -> str:
        """Run apt-cache. It reads the settings, sources, lists and pins as the module would, and must find no fault."""
        caches = [self._config.find_file("Dir::Cache::" + name) for name in ("pkgcache", "srcpkgcache")]
        before = {path: stamp(path) for path in caches}
        done = subprocess.run(
            [system_program("apt-cache"), *words],
            env=dict(os.environ, LC_ALL="C", LANGUAGE="C"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        if done.returncode or done.stderr:
            for path in caches:  # apt saves one despite a faulty list, and the module would then miss the fault
                if stamp(path) not in (before[path], None):
                    os.unlink(path)
            raise Unsure("apt has something to say")
        return done.stdout.decode("utf-8", "surrogateescape")

    def policies(self, names: List[str]) -> Dict[str, str]:
        """Return what apt-cache policy says of each package."""
        found = dict(re.findall(r"(?m)^(\S+):\n((?: .*\n)+)", self.ask("policy", *names)))
        if set(found) != set(names):
            raise Unsure("apt knows them by other names")
        return found


def stamp(path: str) -> Optional[Tuple[int, int, int]]:
    if not os.path.exists(path):
        return None
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_ctime_ns


def system_program(name: str) -> str:
    path = shutil.which(name)
    if not path or os.path.realpath(path) != "/usr/bin/" + name:
        raise Unsure(name + " is missing, or is not the system's")
    return path
