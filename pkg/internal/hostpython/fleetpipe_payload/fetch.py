"""The host's half of fetch. The controller has already settled where the file goes.

The plan holds:
  dest             that path, or the folder for a file from below a home folder
  tail             for such a file, its path from the home folder
  fail_on_missing  that argument, as a boolean
"""

import os
from typing import TYPE_CHECKING, Optional

from .files import digest, expand
from .launch import ActionError, Values

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    plan, src = task.job["plan"], task.job["args"]["src"]
    name = os.path.expanduser(src)
    path = expand(name)
    try:
        checksum = digest(path)
    except OSError as error:
        return without_file(name, error, plan["fail_on_missing"])
    offer, dest = "fetched", plan["dest"]
    if plan["tail"]:
        home = os.path.expanduser(src.partition("/")[0])
        offer, dest = offer + "/" + home, dest + os.path.normpath(os.path.join("/", home, plan["tail"]))
    try:
        changed = task.send(offer, path)
    except OSError as error:
        raise ActionError("cannot fetch {}: {}".format(name, error)) from error
    result = {"changed": changed, "md5sum": md5(path), "file": name, "dest": dest, "checksum": checksum}
    if changed:
        result.update(remote_md5sum=None, remote_checksum=checksum)
    return result


def without_file(name: str, error: OSError, fails: bool) -> Values:
    """Return the result for a file that cannot be read."""
    ignored = ", not transferring, ignored"
    ending = "" if fails else ignored
    result: Values = {"changed": False, "failed": fails}
    if isinstance(error, IsADirectoryError):
        return dict(result, msg="remote file is a directory, fetch cannot work on directories" + ending)
    if not fails:
        result["file"] = name
    if isinstance(error, FileNotFoundError):
        return dict(result, msg="the remote file does not exist" + ignored)  # conditions expect it of a failure too
    cause = "File is not readable" if isinstance(error, PermissionError) else str(error.strerror)
    return dict(result, msg="{}: {}".format(cause, name) + ending)


def md5(path: str) -> Optional[str]:
    try:
        return digest(path, "md5")
    except ValueError:  # forbidden in FIPS mode
        return None
