"""For modules that download, whose library imports cryptography if it can, but needs it only for Kerberos."""

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..launch import Task


def install(task: "Task", ansible_module: Any) -> None:
    if "use_gssapi" not in task.job["args"]:
        sys.modules.setdefault("cryptography", None)  # type: ignore[arg-type]  # which makes its import fail
