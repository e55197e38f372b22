"""For modules that import much more than they use."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..launch import Task


def install(task: "Task", ansible_module: Any) -> None:
    # Any one file of the facts package brings in every collector, for the sake of these two.
    defer("ansible.module_utils.facts.compat", "ansible_facts", "get_all_facts")
    # This brings in TLS, HTTP and MIME, and few tasks download anything.
    defer("ansible.module_utils.urls", "fetch_file", "fetch_url")
    if "multiprocessing" not in sys.modules:  # for the time limit of facts that few systems have
        vars(defer("multiprocessing"))["pool"] = defer("multiprocessing.pool")


class Deferred(ModuleType):
    """Puts off a costly import until one of its named functions is called, or anything else is asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":
            raise AttributeError(name)
        return self.real(name)

    def real(self, name: str) -> Any:
        for other in [other for other, module in sys.modules.items() if type(module) is Deferred]:
            del sys.modules[other]  # all of them, since one may import another
        return getattr(importlib.import_module(self.__name__), name)


def defer(name: str, *functions: str) -> ModuleType:
    stand_in = Deferred(name)

    def late(function: str) -> Any:
        return lambda *args, **options: stand_in.real(function)(*args, **options)

    if functions:  # importing one asks for __path__
        vars(stand_in).update({function: late(function) for function in functions}, __path__=[])
    return sys.modules.setdefault(name, stand_in)
