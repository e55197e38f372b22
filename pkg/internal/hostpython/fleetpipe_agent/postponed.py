"""Standard modules that Ansible's runtime imports for every task, and that few tasks use."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import List, Optional
else:
    from _frozen_importlib import ModuleSpec

    ModuleType = type(sys)

POSTPONABLE = """argparse decimal ipaddress linecache logging platform selectors shlex shutil subprocess tempfile
tokenize traceback""".split()


class Postponed(ModuleType):
    """An empty module, which turns into the real one when it is first used."""

    def __getattr__(self, name: str) -> object:
        return getattr(load_postponed(self), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(load_postponed(self), name, value)


def load_postponed(module: ModuleType) -> ModuleType:
    import importlib

    ModuleType.__setattr__(module, "__class__", ModuleType)
    return importlib.reload(module)


class Postponer:
    """A finder that is in force inside a with block, and answers once for each name."""

    def __init__(self) -> None:
        self._names = set(POSTPONABLE)
        self._modules: "List[ModuleType]" = []

    def __enter__(self) -> None:
        sys.meta_path.insert(1, self)  # behind the payload's own files

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Optional[ModuleSpec]":
        if name not in self._names:
            return None
        self._names.remove(name)
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__class__ = Postponed
        self._modules.append(module)

    def catch_up(self) -> None:
        """Load them all, for a task that might look at them closely, or upgrade Python under its own feet."""
        self._names.clear()
        while self._modules:
            module = self._modules.pop()
            try:
                if type(module) is Postponed:
                    load_postponed(module)
            except ImportError:  # the task will meet it again, and can report it
                sys.modules.pop(module.__name__, None)
