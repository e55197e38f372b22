"""Run a job's module, or the action that stands before it.

Playbooks test a result's msg, so an action's fixed phrases are the ones that Ansible registers.

The job's plan may hold:
  modules   the import name of each module in the zip, by its short name
  settings  values for the module's _ansible_ parameters
  open_files the soft limit on open files, as far as the hard one allows
  action    the file in this package whose run(task) takes the place of the only module
  async     the time limit, folder and files of a job that outlives its task
  respawns  true if a module may start another Python, which needs the zip as a file
  shortcuts the file in the package shortcuts that serves a module, by the module's import name
  stdin     the name of the job's file that is the command's input
"""

import contextlib
import functools
import importlib
import io
import json
import os
import runpy
import sys
from typing import TYPE_CHECKING, Any, Dict, Iterator, Optional, Tuple

Values = Dict[str, Any]

# The controller takes no more than this from one job.
MAX_OUTPUT = 32 << 20
PIECE_SIZE = 1 << 18

if TYPE_CHECKING:
    from typing import Protocol

    class Task(Protocol):
        """What the caller of main provides."""

        job: Values

        def zip_path(self) -> str: ...
        def tmpdir(self) -> str: ...
        def file(self, name: str) -> str: ...
        def data(self, name: str) -> Optional[bytes]: ...
        def send(self, name: str, path: str) -> bool: ...
        def remember(self, claim: str) -> None: ...
        def remembers(self, claim: str) -> bool: ...
        def show(self, stream: int, data: bytes) -> None: ...
        def is_heard(self) -> bool: ...


class ActionError(Exception):
    """Ends an action with a failed result."""

    def __init__(self, message: Optional[str] = None, result: Optional[Values] = None) -> None:
        super().__init__(message)
        self.result = dict(result or {}, failed=True)
        if message is not None:
            self.result["msg"] = message


class CappedPipe:
    """A command's output, which the command module would gather until the host had no memory left."""

    def __init__(self, task: "Task", process: Any, pipe: Any) -> None:
        self.fileno, self.close = pipe.fileno, pipe.close
        self._task, self._stream = task, 1 if pipe is process.stdout else 2
        self._process, self._pipe, self._size = process, pipe, 0

    def read(self, _size: int = 0) -> Optional[bytes]:
        import select

        first: Optional[bytes] = self._pipe.read(PIECE_SIZE)
        if not first:
            return first
        data = bytearray(first)
        # The module copies all that it has at each read, so the more that is, the more it is given at once.
        while len(data) + PIECE_SIZE < self._size and select.select([self], [], [], 0.01)[0]:
            more = self._pipe.read(PIECE_SIZE)
            if not more:
                break
            data += more
        self._size += len(data)
        if self._size > MAX_OUTPUT:
            self._process.kill()
            message = "the command printed more than the limit of {} MiB, and was ended".format(MAX_OUTPUT >> 20)
            print(json.dumps(final({"failed": True, "changed": True, "msg": message})))
            sys.exit(1)
        if self._task.job.get("copy_output"):
            self._task.show(self._stream, bytes(data))
        return bytes(data)


def adapt_command(ansible_module: Any, task: "Task") -> None:
    """Give the command module's process its input, and watch its output."""

    def cap(process: Any) -> None:
        process.stdout, process.stderr = (CappedPipe(task, process, pipe) for pipe in (process.stdout, process.stderr))

    if "stdin" in task.job["plan"]:
        with open(task.file(task.job["plan"]["stdin"]), "rb") as file:
            os.dup2(file.fileno(), 0)
    if task.job["plan"].get("settings", {}).get("version", "").startswith("2.15."):
        # 2.15.0 to 2.15.3 would read around our pipes, unless they watch for a prompt. This one never matches.
        ansible_module.run_command = functools.partialmethod(ansible_module.run_command, prompt_regex=r"\A(?!)")
    if task.job.get("stream_tail"):
        from .relay import relaying

        ansible_module.run_command = relaying(ansible_module.run_command, task, task.job["stream_tail"])
    else:
        ansible_module.run_command = functools.partialmethod(
            ansible_module.run_command, before_communicate_callback=cap
        )


def adapt(ansible_module: Any, task: "Task", module: str) -> None:
    """Keep a module from leaving files behind when it is killed, and a command from flooding it.

    A fork that is reused keeps its classes, so whatever is set for a tidy module must be set for each.
    """
    if "async" not in task.job["plan"]:
        ansible_module.tmpdir = property(lambda _: task.tmpdir())
    if module == "ansible.modules.command":
        adapt_command(ansible_module, task)


def final(result: Values) -> Values:
    """Mark the result of an action that gave up before its module ran. Conditions have no say in it."""
    return dict(result, _fleetpipe_final=True)


def main(task: "Task") -> None:
    """Print the job's result as JSON."""
    if "async" in task.job["plan"]:
        from .background import start

        print(json.dumps(start(task, perform)))
    else:
        perform(task)


def perform(task: "Task") -> None:
    plan = task.job["plan"]
    if "open_files" in plan:
        limit_open_files(plan["open_files"])
    if "action" not in plan:
        (name,) = plan["modules"]
        run_module(task, name, task.job["args"])
        return
    try:
        result = importlib.import_module("." + plan["action"], __package__).run(task)
    except ActionError as error:
        result = error.result
    print(json.dumps(result))


def limit_open_files(soft: int) -> None:
    import resource

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS refuses limits that it calls unlimited
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft if hard == resource.RLIM_INFINITY else min(soft, hard), hard))


def run_module(task: "Task", name: str, args: Values) -> None:
    """Run a module as the main program. It prints its own result and raises SystemExit."""
    job = task.job
    module = job["plan"]["modules"][name]
    settings = {
        "check_mode": bool(job.get("check")),
        "diff": bool(job.get("diff")),
        "no_log": bool(job.get("no_log")),
        "module_name": name,
        "remote_tmp": job["remote_tmp"],
        "keep_remote_files": bool(job.get("keep_remote_files")),
    }
    settings.update(job["plan"].get("settings", {}))
    args = dict(args, **{"_ansible_" + key: value for key, value in settings.items()})
    params = json.dumps({"ANSIBLE_MODULE_ARGS": args}).encode()

    basic: Any = importlib.import_module("ansible.module_utils.basic")
    adapt(basic.AnsibleModule, task, module)
    shortcuts = sys.modules.get("fleetpipe_payload.shortcuts")  # there only if it was preloaded
    if shortcuts and module.startswith("ansible.modules."):
        shortcuts.take(task, module, basic)
    library = task.zip_path() if job["plan"].get("respawns") else ""
    if library:  # since ansible-core 2.21, this is where the other Python is told to look
        vars(importlib.import_module("ansible.module_utils.common.respawn"))["_ANSIBLE_PARENT_PATH"] = library
    with own_excepthook():
        if "_ANSIBLE_PROFILE" in vars(basic):  # ansible-core 2.19 and later bring their own loader
            loader = importlib.import_module("ansible.module_utils._internal._ansiballz._loader")
            loader.run_module(
                json_params=params, profile="legacy", module_fqn=module, modlib_path=library, extensions={}
            )
        else:
            basic._ANSIBLE_ARGS = params
            runpy.run_module(module, {"_module_fqn": module, "_modlib_path": library}, "__main__", alter_sys=True)


@contextlib.contextmanager
def own_excepthook() -> Iterator[None]:
    """Hand an uncaught exception to the hook that a module has set, as a Python of its own would."""
    usual = sys.excepthook
    try:
        yield
    except Exception as error:
        if sys.excepthook is usual:
            raise
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)
    finally:
        sys.excepthook = usual


def call_module(task: "Task", name: str, args: Values) -> Values:
    """Run a module in this process and return its result."""
    stdout, capture = sys.stdout, io.StringIO()
    sys.stdout = capture
    try:
        run_module(task, name, args)
    except SystemExit:
        pass
    finally:
        sys.stdout = stdout
    result, _ = find_result(capture.getvalue())
    if result is None:
        raise ActionError("module {} printed no result".format(name), {"module_stdout": capture.getvalue()})
    return result


def find_result(output: str) -> Tuple[Optional[Values], str]:
    """Return the JSON object in a module's output, which may have other lines around it, and those after it."""
    try:
        result, end = json.JSONDecoder().raw_decode(output, ("\n" + output).index("\n{"))
    except ValueError:
        return None, ""
    return result, output[end:].strip()
