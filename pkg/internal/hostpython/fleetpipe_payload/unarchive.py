"""The host's half of unarchive. The archive is asked for only once it is known to be needed."""

import os
from typing import TYPE_CHECKING

from .files import LEGACY, expand
from .launch import ActionError, Values, call_module, final

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    plan, args = task.job["plan"], dict(task.job["args"])
    creates = os.path.expanduser(str(args.get("creates") or ""))
    if creates and os.path.exists(creates):
        return final({"skipped": True, "msg": "skipped, since {} exists".format(creates), "changed": False})
    if "error" in plan:
        raise ActionError(plan["error"], final({}))
    dest = os.path.expanduser(str(args["dest"]))
    if not os.path.isdir(expand(dest)):
        raise ActionError("dest '{}' must be an existing dir".format(dest), final({}))
    if "archive" in plan:
        args["src"] = task.file(plan["archive"])
    return call_module(task, LEGACY + "unarchive", args)
