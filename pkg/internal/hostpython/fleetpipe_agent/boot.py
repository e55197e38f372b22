"""The first code that a host's Python is sent. It imports the rest of this package from memory, and starts it."""

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Dict, Optional, Tuple

    from .bytecode import Bytecode
else:
    from _frozen_importlib import ModuleSpec


class Importer:
    def __init__(self, sources: "Dict[str, Tuple[str, str]]") -> None:
        self._sources = sources  # each text and its digest, by path
        self.bytecode: "Optional[Bytecode]" = None  # once that part has been compiled

    def _path(self, name: str) -> str:
        return name.replace(".", "/") + (".py" if "." in name else "/__init__.py")

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Optional[ModuleSpec]":
        if self._path(name) not in self._sources:
            return None
        return ModuleSpec(name, self, is_package="." not in name)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        # No file can be below /dev/null, so a traceback takes its lines from get_source.
        path = self._path(module.__name__)
        source, digest = self._sources[path]
        if self.bytecode:
            code = self.bytecode.compiled(bytes.fromhex(digest), "/dev/null/" + path, lambda: source)
        else:
            code = compile(source, "/dev/null/" + path, "exec")
        exec(code, vars(module))

    def get_source(self, name: str) -> str:
        return self._sources[self._path(name)][0]


def boot(sources: "Dict[str, Tuple[str, str]]", host_cache: bool, python: str, in_text: bool) -> None:
    gc.disable()  # the agent makes no cycles, and collecting would only slow its imports
    importer = Importer(sources)
    sys.meta_path.insert(0, importer)
    from fleetpipe_agent.bytecode import Bytecode

    importer.bytecode = Bytecode(host_cache)
    from fleetpipe_agent.server import main

    del sys.meta_path[0]
    main(importer.bytecode, python, in_text)
