"""Start a module's commands without first copying its whole interpreter.

run_command always gives Popen a hook to call in the child, though it has work only if there is
a umask to set. A hook forces a full fork; without one, Python 3.10 and later use vfork.
"""

from typing import Any

# All that the hook refers to, in the versions that are known. The last does nothing on Python 3.
HOOK_NAMES = {"os", "umask", "_restore_signal_handlers"}


def is_idle(hook: Any) -> bool:
    code = getattr(hook, "__code__", None)
    if code is None or "umask" not in code.co_freevars or not HOOK_NAMES.issuperset(code.co_names):
        return False
    return not hook.__closure__[code.co_freevars.index("umask")].cell_contents


class Subprocess:
    """Stands in for the subprocess module inside Ansible's basic."""

    def __getattr__(self, name: str) -> Any:
        import subprocess

        return getattr(subprocess, name)

    def Popen(self, *args: Any, preexec_fn: Any = None, **options: Any) -> Any:
        return self.__getattr__("Popen")(*args, preexec_fn=None if is_idle(preexec_fn) else preexec_fn, **options)
