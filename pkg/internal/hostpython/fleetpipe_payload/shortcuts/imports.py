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
    defer("ansible.module_utils.facts.timeout")  # which brings in multiprocessing
    # This brings in TLS, HTTP and MIME, and few tasks download anything.
    defer("ansible.module_utils.urls", "fetch_file")


def defer(utility: str, *functions: str) -> None:
    """Put off a costly import until one of its functions is called, or anything else is asked of it."""
    stand_in = ModuleType(utility)

    def real(name: str) -> Any:
        if sys.modules.get(utility) is stand_in:
            del sys.modules[utility]
        return getattr(importlib.import_module(utility), name)

    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return (lambda *args, **options: real(name)(*args, **options)) if name in functions else real(name)

    stand_in.__class__ = type("Deferred", (ModuleType,), {"__getattr__": staticmethod(attribute)})
    sys.modules.setdefault(utility, stand_in)
