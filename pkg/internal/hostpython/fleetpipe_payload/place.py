"""The host's half of copy, template and assemble: compare, then write only what differs.

The plan holds:
  kind      file, content, tree or assembly
  origin    the source on the controller, for the result
  files     each with its name in the job, its path below dest, origin, checksum and size,
            and perhaps a mode of its own or an encoding to convert it to
  folders, links   the rest of a tree
  force, follow    those arguments, as booleans
  max_diff_size    only in diff mode
"""

import os
import stat
from typing import TYPE_CHECKING, List, Optional, Set

from .files import LEGACY, digest, expand
from .launch import ActionError, Values, call_module, final

if TYPE_CHECKING:
    from .launch import Task

ATTRIBUTES = ("mode", "owner", "group", "seuser", "serole", "selevel", "setype", "attributes", "attr", "unsafe_writes")


def run(task: "Task") -> Values:
    try:
        result = Placement(task).run()
    except OSError as error:
        raise ActionError(str(error), final({})) from error
    # A loop's results are read by their invocation, whether a module ran or not.
    args = task.job["args"]
    result.setdefault("invocation", dict(args, module_args=args))
    return result


class Placement:
    def __init__(self, task: "Task") -> None:
        self.task = task
        self.args: Values = task.job["args"]
        self.plan: Values = task.job["plan"]
        self.dest = os.path.expanduser(str(self.args["dest"]))
        if self.plan["kind"] == "tree":
            self.dest = os.path.join(self.dest, "")
        self.follow = self.plan["follow"] and not self.plan.get("folders")
        self.attributes = {name: self.args[name] for name in ATTRIBUTES if name in self.args}
        self.changed = False
        self.last: Optional[Values] = None

    def run(self) -> Values:
        if self.plan["kind"] == "assembly":
            return self.assemble(self.plan["files"][0])
        made: Set[str] = set()  # the folders that came about with their files
        for entry in self.plan["files"]:
            result = self.place(entry)
            if result is not None:
                self.note(result)
                made.update(ancestors(entry["path"]))
        for folder in self.plan.get("folders", []):
            if folder not in made:
                self.set_state(folder, state="directory", mode=self.args.get("directory_mode"), recurse=False)
        for link in self.plan.get("links", []):
            self.set_state(link["path"], state="link", src=link["target"], force=True, follow=self.follow)
        if self.last is None or len(self.plan["files"]) != 1:
            return {"dest": self.dest, "src": self.plan["origin"], "changed": self.changed}
        if "path" in self.last:
            self.last.setdefault("dest", self.last["path"])
        return dict(self.last, changed=self.changed)

    def note(self, result: Values) -> None:
        if result.get("failed"):
            raise ActionError(result=result)
        self.changed = self.changed or bool(result.get("changed"))
        self.last = result

    def set_state(self, path: str, **state: object) -> None:
        args = dict(self.attributes, path=os.path.join(self.dest, path), **state)
        if args.get("mode") == "preserve":
            del args["mode"]
        self.note(call_module(self.task, LEGACY + "file", args))

    def place(self, entry: Values) -> Optional[Values]:
        """Bring one file up to date. Return None if it is there and force is off."""
        target = os.path.join(self.dest, entry["path"]) if self.dest.endswith("/") else self.dest
        found = self.inspect(target)
        if found and stat.S_ISDIR(found.st_mode):
            if self.plan["kind"] == "content":
                raise ActionError("can not use content with a dir as dest", {"diff": []})
            target = os.path.join(self.dest, entry["path"])
            found = self.inspect(target)
        if found and not self.plan["force"]:
            return None
        if "encoding" in entry:
            self.encode(entry)
        result: Values = {"diff": []}
        if self.is_current(target, found, entry):
            result.update(self.keep(entry, target))
        else:
            if self.task.job.get("diff"):
                result["diff"].append(self.diff(entry, target))
            if self.task.job.get("check"):
                return dict(result, changed=True)
            result.update(self.write(entry, ".source" + os.path.splitext(target)[1]))
        result["checksum"] = result.get("checksum") or entry["checksum"]
        return result

    def assemble(self, entry: Values) -> Values:
        if self.task.data(entry["name"]) is None and self.is_current(self.dest, self.inspect(self.dest), entry):
            return dict(self.keep(entry, self.dest), dest=self.dest, checksum=entry["checksum"])
        diff = {"diff": self.diff(entry, self.dest)} if self.task.job.get("diff") else {}
        return dict(self.write(entry, "src"), **diff)

    def inspect(self, path: str) -> Optional[os.stat_result]:
        try:
            return os.stat(expand(path), follow_symlinks=self.follow)
        except FileNotFoundError:
            return None

    def is_current(self, path: str, found: Optional[os.stat_result], entry: Values) -> bool:
        if not found or not stat.S_ISREG(found.st_mode) or found.st_size != entry["size"]:
            return False
        return os.access(expand(path), os.R_OK) and bool(digest(expand(path)) == entry["checksum"])

    def encode(self, entry: Values) -> None:
        path = self.task.file(entry["name"])
        try:
            data = read(path).decode("utf-8", "surrogateescape").encode(entry["encoding"], "surrogateescape")
        except (LookupError, UnicodeError) as error:
            message = "cannot write the template as {}: {}".format(entry["encoding"], error)
            raise ActionError(message, final({})) from error
        with open(path, "wb") as file:
            file.write(data)
        entry.update(size=len(data), checksum=digest(path))

    def keep(self, entry: Values, target: str) -> Values:
        """Set the attributes of a file whose content is right."""
        if not self.attributes and len(self.plan["files"]) > 1:
            return {}  # there is nothing to set, and no one sees this file's result
        dest = os.path.realpath(expand(target)) if self.follow and os.path.islink(expand(target)) else self.dest
        args = dict(self.attributes, dest=dest, _original_basename=entry["path"], recurse=False, state="file")
        if "mode" in entry:
            args["mode"] = entry["mode"]
        return call_module(self.task, LEGACY + "file", args)

    def write(self, entry: Values, name: str) -> Values:
        # A validate command may go by the suffix of the file that it is shown.
        source = os.path.join(self.task.tmpdir(), name)
        os.rename(self.task.file(entry["name"]), source)
        args = dict(self.args, src=source, dest=self.dest, _original_basename=entry["path"], follow=self.follow)
        args["checksum"] = args.get("checksum") or entry["checksum"]
        if "mode" in entry:
            args["mode"] = entry["mode"]
        return call_module(self.task, LEGACY + "copy", args)

    def diff(self, entry: Values, target: str) -> Values:
        if self.task.job.get("no_log"):
            return {"before": "", "after_header": entry["origin"], "after": "hidden by no_log\n"}
        limit = self.plan["max_diff_size"]
        diff = before(target, limit)
        if 0 < limit < entry["size"]:
            return dict(diff, src_larger=limit)
        data = read(self.task.file(entry["name"]))
        if b"\0" in data:
            return dict(diff, src_binary=1)
        return dict(diff, after_header=entry["origin"], after=data.decode("utf-8", "surrogateescape"))


def ancestors(path: str) -> List[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def before(target: str, limit: int) -> Values:
    """Return the half of a diff that shows the host's file."""
    path = expand(target)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return {"before": ""}
    if b"\0" in read(path, 8192):
        return {"dst_binary": 1}
    if 0 < limit < os.path.getsize(path):
        return {"dst_larger": limit}
    return {"before_header": target, "before": read(path).decode("utf-8", "surrogateescape")}


def read(path: str, size: int = -1) -> bytes:
    with open(path, "rb") as file:
        return file.read(size)
