"""The host's half of unarchive. The archive is asked for only once it is known to be needed."""

import os
from typing import TYPE_CHECKING

from .files import LEGACY, expand
from .launch import ActionError, Values, call_module

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    plan, args = task.job["plan"], dict(task.job["args"])
    creates = os.path.expanduser(str(args.get("creates") or ""))
    if creates and os.path.exists(creates):
        return {"skipped": True, "msg": "{} exists, so nothing is unpacked".format(creates), "changed": False}
    if "error" in plan:
        raise ActionError(plan["error"])
    if not os.path.isdir(expand(str(args["dest"]))):
        raise ActionError("dest {} is not an existing directory".format(args["dest"]))
    if "archive" in plan:
        args["src"] = task.file(plan["archive"])
    return call_module(task, LEGACY + "unarchive", args)
