"""The host's half of uri, when its body comes from files on the controller."""

import os
from typing import TYPE_CHECKING

from .files import LEGACY
from .launch import Values, call_module

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    plan, args = task.job["plan"], task.job["args"]
    if "src" in plan:
        args["src"] = task.file(plan["src"])
    for field, name in plan.get("parts", {}).items():
        # The form shows each file's own name, and two may have the same.
        part, received = args["body"][field], task.file(name)
        os.mkdir(received + ".part")
        part["filename"] = os.path.join(received + ".part", os.path.basename(part["filename"]))
        os.rename(received, part["filename"])
    return call_module(task, LEGACY + "uri", args)
