"""The host's half of fetch. The controller has already settled where the file goes."""

import os
from typing import TYPE_CHECKING, Optional

from .files import digest, expand
from .launch import ActionError, Values

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    plan = task.job["plan"]
    name = os.path.expanduser(str(task.job["args"]["src"]))
    path = expand(name)
    try:
        checksum = digest(path)
    except OSError as error:
        message = "cannot fetch {}: {}".format(name, describe(error))
        if plan["fail_on_missing"]:
            raise ActionError(message) from error
        ignored = {"changed": False, "msg": message + "; ignored"}
        return dict(ignored, file=name) if isinstance(error, FileNotFoundError) else ignored
    try:
        changed = task.send("fetched", path)
    except OSError as error:
        raise ActionError("cannot fetch {}: {}".format(name, error)) from error
    result = {"changed": changed, "md5sum": md5(path), "file": name, "dest": plan["dest"], "checksum": checksum}
    if changed:
        result.update(remote_md5sum=None, remote_checksum=checksum)
    return result


def describe(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "the remote file does not exist"
    if isinstance(error, IsADirectoryError):
        return "the remote file is a directory"
    return str(error.strerror)


def md5(path: str) -> Optional[str]:
    try:
        return digest(path, "md5")
    except ValueError:  # forbidden in FIPS mode
        return None
