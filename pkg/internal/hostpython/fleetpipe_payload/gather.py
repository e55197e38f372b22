"""The host's half of gather_facts, when facts_modules names more than setup.

The plan holds:
  arguments  for each module, in order, what it is given
  commands   for each that is a program of its own, a shell command that finds the files in $FLEETPIPE_FILES
  files      the names of those programs and of their arguments
"""

import os
import sys
import tempfile
import traceback
from typing import TYPE_CHECKING

from .launch import Values, find_result, run_module

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    task.tmpdir()  # made before the forks, so that they share it
    for name in task.job["plan"]["files"]:
        os.chmod(task.file(name), 0o700)
    result: Values = {"ansible_facts": {}}
    for name, args in task.job["plan"]["arguments"].items():
        own = run_apart(task, name, args)
        if own.get("failed") or own.get("skipped"):
            result.setdefault("failed_modules" if own.get("failed") else "skipped_modules", {})[name] = own
        else:
            merge(result, {key: own[key] for key in ("ansible_facts", "warnings", "deprecations") if key in own})
    if "failed_modules" in result:
        names = ", ".join(result["failed_modules"])
        result.update(failed=True, msg="The following modules failed to execute: {}.".format(names))
    elif "skipped_modules" in result:
        result["msg"] = "The following modules were skipped: {}.".format(", ".join(result["skipped_modules"]))
        result["skipped"] = len(result["skipped_modules"]) == len(task.job["plan"]["arguments"])
    return result


def run_apart(task: "Task", name: str, args: Values) -> Values:
    """Run a module in a fork, since its result may come from another Python that it starts."""
    with tempfile.TemporaryFile() as stdout:
        child = os.fork()
        if child == 0:
            try:
                os.dup2(stdout.fileno(), 1)
                command = task.job["plan"]["commands"].get(name)
                if command:
                    os.execve("/bin/sh", ["sh", "-c", command], dict(os.environ, FLEETPIPE_FILES=task.tmpdir()))
                run_module(task, name, args)
            except Exception:
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                os._exit(0)
        os.waitpid(child, 0)
        stdout.seek(0)
        result, _ = find_result(stdout.read().decode("utf-8", "surrogateescape"))
    return result or {"failed": True, "msg": "module {} printed no result".format(name)}


def merge(whole: Values, part: Values) -> None:
    """Add part to whole at every depth. A list gains the items that it lacks."""
    for key, new in part.items():
        old = whole.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            merge(old, new)
        elif isinstance(old, list) and isinstance(new, list):
            whole[key] = [item for item in old if item not in new] + new
        else:
            whole[key] = new
