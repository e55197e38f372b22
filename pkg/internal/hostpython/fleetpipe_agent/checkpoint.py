"""What lets one fork run tidy jobs in a row, each as if the fork were new.

Most of a small task's cost is its fork: making it, copying each page that a reference count
touches, and tearing it down. Only payloads that are known to behave are marked as tidy.
"""

import gc
import os
import sys

from .library import Library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List, Tuple


def forks_can_be_reused() -> bool:
    """It takes /proc to see what a task left open, and SELinux's library never reads its rules again."""
    return os.path.isdir("/proc/self/fd") and not os.path.exists("/sys/fs/selinux/enforce")


def process_state() -> "List[object]":
    """Describe what a task must leave as it found it. Sockets don't count, as syslog keeps one."""
    umask = os.umask(0)
    os.umask(umask)
    targets = [os.readlink(entry.path) for entry in os.scandir("/proc/self/fd")]
    return [umask, os.listdir("/proc/self/task"), [target for target in targets if not target.startswith("socket:")]]


class Checkpoint:
    """The environment, and the globals of the payload's modules, from before any task."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._module_count = len(library.loaded)
        self._environment = dict(os.environb)
        self._copies: "Dict[int, Tuple[Any, Any]]" = {}  # each container and its copy, by identity
        self._remember([sys.path, sys.meta_path, *map(vars, library.loaded)])

    def _remember(self, things: "Any") -> None:
        for thing in things:
            if type(thing) in (dict, list, set) and id(thing) not in self._copies:
                self._copies[id(thing)] = thing, thing.copy()
                self._remember(thing.values() if type(thing) is dict else thing)

    def restore(self) -> None:
        while len(self._library.loaded) > self._module_count:
            sys.modules.pop(self._library.loaded.pop().__name__, None)
        for container, copy in self._copies.values():
            if container != copy:
                # Chosen first, as the container may be the builtins.
                refill = container.extend if type(container) is list else container.update
                container.clear()
                refill(copy)
        if dict(os.environb) != self._environment:
            os.environb.clear()
            os.environb.update(self._environment)
        if "filecmp" in sys.modules:
            sys.modules["filecmp"].clear_cache()
        gc.collect()
        if hasattr(gc, "freeze"):  # what is left is the standard modules that tasks imported
            gc.freeze()
