"""Async jobs: start one that outlives its task, and tell how it stands.

A job's state is one JSON file, named by its id, in the form that Ansible's async_status reads.
"""

import atexit
import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
import traceback
from typing import IO, TYPE_CHECKING, Callable, cast

from .files import expand
from .launch import ActionError, Values, find_result

if TYPE_CHECKING:
    from .launch import Task

# Ansible looks at the clock only this often, and playbooks have come to rely on the slack.
TICK_SECONDS = 5
MAX_DESCRIPTOR = 1024


class Detached:
    """Stands in for the task once that has ended, and its folder is gone."""

    def __init__(self, task: "Task") -> None:
        self.job = task.job
        task.tmpdir()  # makes remote_tmp with the right owner, before the module can
        self.folder = tempfile.mkdtemp(prefix="fleetpipe-")
        if task.job["plan"].get("respawns"):
            shutil.copy(task.zip_path(), self.zip_path())
        for name in task.job["plan"]["async"]["files"]:
            shutil.move(task.file(name), self.file(name))

    def tmpdir(self) -> str:
        return self.folder

    def file(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def zip_path(self) -> str:
        return os.path.join(self.folder, ".payload.zip")


def start(task: "Task", perform: Callable[["Task"], None]) -> Values:
    """Start perform in a process of its own session, and return at once."""
    folder = expand(task.job["plan"]["async"]["dir"])
    job_id = "j{}.{}".format(int.from_bytes(os.urandom(5), "big"), os.getpid())
    path = os.path.join(folder, job_id)
    state = {"started": True, "finished": False, "ansible_job_id": job_id}
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        save(path, state)
    except OSError as error:
        return {"failed": True, "msg": "cannot keep the state of an async job: {}".format(error)}
    detached = Detached(task)
    sys.stdout.flush()
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                release_descriptors()
                save(path, conclude(detached, perform))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return dict(state, failed=False, results_file=path, changed=True)


def release_descriptors() -> None:
    """Let go of all that ties this process to the connection."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(null, descriptor)
    for descriptor in range(3, MAX_DESCRIPTOR):
        with contextlib.suppress(OSError):
            os.fstat(descriptor)
            # Not closed: a stale object would write into whichever file took its number.
            os.dup2(0, descriptor, inheritable=False)


def conclude(task: Detached, perform: Callable[["Task"], None]) -> Values:
    try:
        return supervise(task, perform)
    except OSError as error:
        return {"failed": True, "msg": "cannot run the async job: {}".format(error)}
    finally:
        shutil.rmtree(task.folder, ignore_errors=True)


def supervise(task: Detached, perform: Callable[["Task"], None]) -> Values:
    limit = task.job["plan"]["async"]["limit"]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        worker = os.fork()
        if worker == 0:
            work(cast("Task", task), perform, stdout, stderr)
        timed_out = []

        def end_worker(*_: object) -> None:
            timed_out.append(True)
            os.killpg(worker, signal.SIGKILL)

        signal.signal(signal.SIGALRM, end_worker)
        signal.alarm(limit + -limit % TICK_SECONDS)
        os.waitpid(worker, 0)
        signal.alarm(0)
        output, errors = text_of(stdout), text_of(stderr)
    if timed_out:
        return {"failed": True, "msg": "the job ran past its async limit of {} s".format(limit), "child_pid": worker}
    return result_of(output, errors)


def result_of(output: str, errors: str) -> Values:
    result, junk = find_result(output)
    if result is None:
        return {"failed": True, "msg": "No start of json char found", "data": output, "stderr": errors}
    if junk:
        earlier = result.get("warnings") or []
        warnings = earlier if isinstance(earlier, list) else [earlier]
        result["warnings"] = [*warnings, "Module invocation had junk after the JSON data: " + junk]
    if errors:
        result["stderr"] = errors
    return result


def work(task: "Task", perform: Callable[["Task"], None], stdout: IO[bytes], stderr: IO[bytes]) -> None:
    try:
        os.setpgid(0, 0)
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
        perform(task)
    except Exception:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()  # a module removes its temporary folder in one
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(0)


def text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode("utf-8", "surrogateescape")


def save(path: str, state: Values) -> None:
    with open(os.open(path + ".tmp", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        json.dump(state, file)
    os.rename(path + ".tmp", path)


def run(task: "Task") -> Values:
    """Do the work of async_status."""
    args = task.job["args"]
    job_id = str(args["jid"])
    path = os.path.join(expand(task.job["plan"]["dir"]), job_id)
    result = {"started": False, "finished": False, "stdout": "", "stderr": "", "ansible_job_id": job_id}
    cleanup = args.get("mode") == "cleanup"
    result["erased" if cleanup else "results_file"] = path
    try:
        if cleanup:
            os.unlink(path)
            return result
        with open(path) as file:
            state = json.load(file)
    except FileNotFoundError as error:
        raise ActionError("could not find job", dict(result, started=True, finished=True)) from error
    except ValueError:  # Ansible's own wrapper is still writing it
        state = {"started": True}
    result.update(started=True, finished="started" not in state)
    result.update(state)
    return result
