"""Cheaper ways to the answers of some of ansible-core's modules.

The module itself always runs, so it checks its arguments, logs its call and prints its result. A shortcut's
install(task, AnsibleModule) only spares it work whose outcome is known. It lasts for the fork, which is not reused.

Preloading this package is what turns shortcuts on.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .frames import install as walk_frames_cheaply
from .spawn import Subprocess

if TYPE_CHECKING:
    from ..launch import Task

walk_frames_cheaply()


def take(task: "Task", module: str, basic: Any) -> None:
    """Prepare for one of ansible-core's own modules."""
    basic.subprocess = Subprocess()  # other modules may take subprocess from basic, and want the real one
    plan = task.job["plan"]
    name = plan.get("shortcuts", {}).get(module)
    if name and "async" not in plan and not plan["settings"].get("debug"):  # which logs each command
        importlib.import_module("." + name, __name__).install(task, basic.AnsibleModule)
