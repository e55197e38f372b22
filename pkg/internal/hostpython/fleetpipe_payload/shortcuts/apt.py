"""For the apt module: prove that it has nothing to do, or at least that apt-mark has not."""

import contextlib
import datetime
import importlib
import os
import re
import sys
import time
from types import ModuleType
from typing import TYPE_CHECKING, Any, List

from .aptcache import late_cache
from .aptdatabase import DOUBTS, Database, Unsure, load_library, system_program
from .imports import install as defer_imports

if TYPE_CHECKING:
    from ..launch import Task, Values

# A plain name, perhaps with an exact version. No pattern, architecture or release.
PACKAGE = r"([a-z0-9][a-z0-9+.-]+)(?:=([A-Za-z0-9+.:~-]+))?"
NO_OTHER_CANDIDATE = r"  Installed: (\S+)\n  Candidate: \1\n"

STATES = "present", "latest", "absent"
# The options that the proof looks at, and then those that count only once there is work to do.
UNDERSTOOD = """package pkg name state purge autoremove update_cache update-cache cache_valid_time upgrade
allow_change_held_packages allow_downgrade allow-downgrade allow_downgrades allow-downgrades allow_unauthenticated
allow-unauthenticated auto_install_module_deps dpkg_options fail_on_autoremove force force_apt_get install_recommends
install-recommends lock_timeout only_upgrade policy_rc_d update_cache_retries update_cache_retry_max_delay""".split()

# The first of these that exists tells when the lists were last updated.
UPDATE_STAMPS = "/var/lib/apt/periodic/update-success-stamp", "/var/lib/apt/lists"

WRAPPERS = "apt", "apt.debfile"


def install(task: "Task", ansible_module: Any) -> None:
    try:
        library = load_library()
    except DOUBTS:
        return
    defer_imports(task, ansible_module)
    task.job["plan"]["respawns"] = False  # the library is here
    sys.modules.update({name: ModuleType(name) for name in WRAPPERS})  # unused until the arguments are checked
    check_arguments, run_command = ansible_module.__init__, ansible_module.run_command

    def start(module: Any, *args: Any, **options: Any) -> None:
        check_arguments(module, *args, **options)
        with contextlib.suppress(*DOUBTS):
            if not is_update_due(module.params):
                exit_if_idle(module, library, task, cache_updated=False)
        import_wrappers(task)
        put_off_cache(library, task)

    def run_unless_idle(module: Any, command: Any, *args: Any, **options: Any) -> Any:
        words = command.split() if isinstance(command, str) else list(command)
        if words[1:2] == ["manual"] and is_idle_marking(words, library, task):
            return 0, "", ""
        return run_command(module, command, *args, **options)

    ansible_module.__init__, ansible_module.run_command = start, run_unless_idle


def import_wrappers(task: "Task") -> None:
    """Give the running module the library that it believes it has imported."""
    module = vars(sys.modules["__main__"])
    for name in WRAPPERS:
        del sys.modules[name]
    try:
        module["apt"] = importlib.import_module("apt")
        importlib.import_module("apt.debfile")
    except ImportError:
        module.update(HAS_PYTHON_APT=False, _modlib_path=task.zip_path())


def put_off_cache(library: Any, task: "Task") -> None:
    """Have the running module's cache open late, as long as apt finds no fault that opening it would report."""
    namespace = vars(sys.modules["__main__"])
    get_cache = namespace["get_cache"]

    def get_late_cache(module: Any) -> Any:
        if module.params["default_release"] or not is_sound(library, task):
            return get_cache(module)
        before = int(last_update().timestamp())

        def after_update() -> bool:
            with contextlib.suppress(*DOUBTS):
                exit_if_idle(module, library, task, module.check_mode or int(last_update().timestamp()) != before)
            return is_sound(library, task)

        return late_cache(namespace["apt"], library, after_update)

    namespace["get_cache"] = get_late_cache


def exit_if_idle(module: Any, library: Any, task: "Task", cache_updated: bool) -> None:
    result = idle_result(module.params, Database(library), task, cache_updated)
    module.params["upgrade"] = None  # as the result's invocation has it
    module.exit_json(**result)


def idle_result(params: "Values", database: Database, task: "Task", cache_updated: bool) -> "Values":
    """Return the module's result if its lists are fresh and it would change no package, or else raise Unsure."""
    state, wanted = params["state"], [str(package).strip() for package in params["package"] or []]
    if any(value for option, value in params.items() if option not in UNDERSTOOD):
        raise Unsure("an option asks for more")
    if params["upgrade"] not in ("no", None) or params["autoremove"] and not wanted or state not in STATES:
        raise Unsure("there is more to do than look at packages")
    names = [require_state(package, state, params["purge"], database) for package in wanted]
    if state != "absent" and names:
        require_manual(names, database)
    require_sound(database, task, newest=names if state == "latest" else [])
    if state == "absent" and (names or not may_update(params)):
        return {"changed": False}
    updated = int(time.mktime(last_update().timetuple()))
    return {"changed": cache_updated and not names, "cache_updated": cache_updated, "cache_update_time": updated}


def may_update(params: "Values") -> bool:
    return bool(params["update_cache"] or params["cache_valid_time"])


def is_update_due(params: "Values") -> bool:
    expiry = last_update() + datetime.timedelta(seconds=params["cache_valid_time"])
    return may_update(params) and expiry <= datetime.datetime.now()


def last_update() -> datetime.datetime:
    """Return a local time without a zone, since that is what the module reckons in."""
    times = [os.stat(path).st_mtime for path in UPDATE_STAMPS if os.path.exists(path)]
    return datetime.datetime.fromtimestamp(times[0] if times else 0)


def require_state(package: str, state: str, purge: bool, database: Database) -> str:
    """Return the name of a package that dpkg has as it is wanted."""
    parts = re.fullmatch(PACKAGE, package)
    if not parts or parts[2] and state != "present":
        raise Unsure("only apt can tell what is meant by " + package)
    name: str = parts[1]
    if state == "absent":
        if not database.is_removed(name) or purge and database.has_files(name):
            raise Unsure(name + " is to be removed")
    elif parts[2] not in (None, database.installed_version(name)):
        raise Unsure("another version of it is installed")
    return name


def require_manual(names: List[str], database: Database) -> None:
    """The module marks its packages as manually installed, even when it reports no change."""
    system_program("apt-mark")
    if database.automatic.intersection(names):
        raise Unsure("a package is to be marked")


def require_sound(database: Database, task: "Task", newest: List[str]) -> None:
    """See that apt finds no fault in its files, and no other candidate for the packages that must be the newest."""
    claim = "apt is sound, with the newest {}, given {}".format(newest, database.fingerprint())
    if task.remembers(claim):
        return
    if not newest:
        database.ask("policy")
    elif not all(re.match(NO_OTHER_CANDIDATE, policy) for policy in database.policies(newest).values()):
        raise Unsure("a package is to be upgraded")
    task.remember(claim)


def is_sound(library: Any, task: "Task") -> bool:
    with contextlib.suppress(*DOUBTS):
        require_sound(Database(library), task, newest=[])
        return True
    return False


def is_idle_marking(command: List[str], library: Any, task: "Task") -> bool:
    """Report whether a command is an apt-mark manual that would succeed, and change nothing."""
    program, _, *names = command
    try:
        database = Database(library)
        for name in names:
            database.installed_version(name)
        require_manual(names, database)
        require_sound(database, task, newest=[])
        return bool(names) and program == system_program("apt-mark")
    except DOUBTS:
        return False
