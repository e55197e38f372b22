"""Run a module that is a program of its own. Only an async job needs Python for that.

The plan holds:
  command  a shell command that finds the job's files in $FLEETPIPE_FILES
"""

import os
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> NoReturn:
    plan = task.job["plan"]
    for name in plan["async"]["files"]:
        os.chmod(task.file(name), 0o700)
    os.execve("/bin/sh", ["sh", "-c", plan["command"]], dict(os.environ, FLEETPIPE_FILES=task.tmpdir()))
