"""The script that Python reads from stdin. It imports the rest of this package from the control socket.

Arguments: the directory of the ansible package. Descriptor 3 is the control socket; workers' sockets arrive on 4.
"""

from __future__ import annotations

import sys

# Python offers the working directory's files as modules to a script on stdin. Ansible's programs do not.
if sys.path[0] == "":
    del sys.path[0]

import gc
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import json
import os
import socket
import types
from collections.abc import Sequence

PACKAGE = "fleetpipe_plugins"


class Sources(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports this package from its files' text."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        file = (PACKAGE + "/__init__" if fullname == PACKAGE else fullname.replace(".", "/")) + ".py"
        if file not in self.files:
            return None
        return importlib.machinery.ModuleSpec(fullname, self, origin=file, is_package=fullname == PACKAGE)

    def exec_module(self, module: types.ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        file = module.__spec__.origin
        exec(compile(self.files[file], file, "exec", dont_inherit=True), module.__dict__)


def prefer_installation(root: str) -> None:
    """Make `import ansible` give the package at root, with the least change to the search path."""
    found = importlib.util.find_spec("ansible")
    if not found or os.path.realpath(os.path.dirname(found.origin or "")) != os.path.realpath(root):
        sys.path.insert(0, os.path.dirname(root))


def main() -> None:
    gc.disable()  # until Ansible is imported, which it would only slow
    control, sockets = socket.socket(fileno=3), socket.socket(fileno=4)
    control.set_inheritable(False)
    sockets.set_inheritable(False)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    prefer_installation(sys.argv[1])
    # Nothing follows this line until the server has said that it is ready, so none is lost with the buffer.
    with control.makefile("rb") as lines:
        sys.meta_path.append(Sources(json.loads(lines.readline())))
    importlib.import_module(PACKAGE + ".server").serve(control, sockets)
    os._exit(0)  # Go waits for this, and taking Ansible's modules apart is slow


if __name__ == "__main__":
    main()
