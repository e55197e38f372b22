#!/usr/bin/env python3
"""One task for one host, with all that it needs.

python3 THIS            run the task, print its result, and leave nothing behind
python3 THIS explode    unpack the sources and an args file into debug_dir, beside this script
python3 THIS execute    run what is in debug_dir, edits included
"""

import sys

if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    del sys.path[0]  # this folder, where a host named "json" or "random" has a script too

import base64
import importlib
import io
import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from typing import Any, Dict, Optional

JOB: Dict[str, Any] = json.loads("@JOB@")
ZIP = "@ZIP@"


class Task:
    """Gives the launcher what remote-exec would."""

    def __init__(self, folder: str, library: str) -> None:
        self.folder = folder
        self.library = library
        self.job = dict(JOB, plan=JOB["payload"]["plan"])

    def zip_path(self) -> str:
        return self.library

    def tmpdir(self) -> str:
        return self.folder

    def data(self, name: str) -> Optional[bytes]:
        return content_of(name)

    def file(self, name: str) -> str:
        return unpack_file(name, self.folder)


def content_of(name: str) -> bytes:
    return next(base64.b64decode(file.get("data", "")) for file in JOB["files"] if file["name"] == name)


def unpack_file(name: str, folder: str) -> str:
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        with open(path, "wb") as file:
            file.write(content_of(name))
    return path


def launch(folder: str, library: str, args: Dict[str, Any]) -> None:
    sys.dont_write_bytecode = True  # stale bytecode could hide an edit
    sys.path.insert(0, library)
    task = Task(folder, library)
    task.job["args"] = args
    for name in JOB["payload"]["preload"]:
        importlib.import_module(name)
    importlib.import_module(JOB["payload"]["entry"]).main(task)


def run_shell(folder: str, shell: Dict[str, Any]) -> None:
    for file in JOB.get("files", []):
        os.chmod(unpack_file(file["name"], folder), 0o700)
    os.environ["FLEETPIPE_FILES"] = folder
    done = subprocess.run(shell["command"], shell=True, stdout=subprocess.PIPE if "answers" in shell else None)
    if done.stdout:
        answer = shell["answers"].get(done.stdout.splitlines()[-1].decode(errors="replace"))
        sys.stdout.buffer.write(json.dumps(answer).encode() + b"\n" if answer else done.stdout)
    sys.exit(done.returncode)


def run(folder: str) -> None:
    if "shell" in JOB:
        run_shell(folder, JOB["shell"])
    library = os.path.join(folder, ".payload.zip")
    with open(library, "wb") as archive:
        archive.write(base64.b64decode(ZIP))
    launch(folder, library, JOB["args"])


def explode(debug_dir: str) -> None:
    os.makedirs(debug_dir, 0o700, exist_ok=True)
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(ZIP))) as archive:
        archive.extractall(debug_dir)
    with open(os.path.join(debug_dir, "args"), "w") as file:
        json.dump({"ANSIBLE_MODULE_ARGS": JOB["args"]}, file, indent=2)
    print(debug_dir)


def execute(folder: str, debug_dir: str) -> None:
    try:
        with open(os.path.join(debug_dir, "args")) as file:
            args = json.load(file)["ANSIBLE_MODULE_ARGS"]
    except (OSError, ValueError, KeyError) as error:
        sys.exit("cannot read the arguments in {}: {!r}\nhint: run explode first".format(debug_dir, error))
    launch(folder, debug_dir, args)


def main() -> None:
    here = os.path.dirname(os.path.abspath(sys.argv[0]))
    command, debug_dir = sys.argv[1:], os.path.join(here, "debug_dir")
    if command not in ([], ["explode"], ["execute"]):
        sys.exit(__doc__)
    if command and not ZIP:
        sys.exit("this task is a shell command, and has no Python sources")
    if command == ["explode"]:
        explode(debug_dir)
        return
    os.environ.update(JOB.get("environment", {}))
    folder = tempfile.mkdtemp(prefix="fleetpipe-")
    try:
        if command:
            execute(folder, debug_dir)
        else:
            run(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
