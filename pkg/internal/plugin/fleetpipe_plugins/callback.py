"""Callback plugins. One worker holds them all for a whole run, and turns each of Go's events into their methods."""

from __future__ import annotations

import atexit
import collections
import contextlib
import gc
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ansible.executor.stats import AggregateStats
from ansible.playbook import Playbook
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.loader import callback_loader
from ansible.utils import color
from ansible.utils.display import Display

from . import playbook, release, runtime
from .channel import Channel, describe
from .managers import Inventory, ReadOnly, VariableManager

# The attribute of Ansible's statistics for each count of a recap.
COUNTS = ("ok", "changed", "dark", "failures", "skipped", "rescued", "ignored")


def start(
    channel: Channel, stdout: str, enabled: list[str], found: list[str], flags: dict[str, Any], colour: bool
) -> dict[str, Any]:
    """Load the stdout callback, the enabled ones, and those of the found that need no enabling."""
    atexit._clear()  # those are the server's
    playbook.set_flags(flags)
    _redirect_output(channel, colour)
    run = channel.state[__name__] = Run(channel)
    has_stdout = bool(stdout) and run.load(stdout, lambda _: True)
    for name in found:
        run.load(name, lambda kind: not _is_stdout(kind) and not _needs_enabling(kind))
    for name in enabled:
        run.load(name, lambda kind: not _is_stdout(kind))
    return {"any": bool(run.callbacks), "stdout": has_stdout}


def event(channel: Channel, kind: str, **fields: Any) -> None:
    run: Run = channel.state[__name__]
    if kind != "result":
        run.announce_includes()
    getattr(run, kind)(**fields)


def finish(channel: Channel) -> None:
    """Do what Python does as it exits, since a worker is killed."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for file in gc.get_objects():
        if issubclass(type(file), io.IOBase):
            with contextlib.suppress(OSError, ValueError):
                file.flush()


def _is_stdout(kind: type) -> bool:
    return getattr(kind, "CALLBACK_TYPE", "") == "stdout"


def _needs_enabling(kind: type) -> bool:
    return bool(getattr(kind, "CALLBACK_NEEDS_ENABLED", getattr(kind, "CALLBACK_NEEDS_WHITELIST", False)))


class _Stream(io.RawIOBase):
    def __init__(self, channel: Channel, is_stderr: bool) -> None:
        self.channel, self.is_stderr = channel, is_stderr
        self.name = "<stderr>" if is_stderr else "<stdout>"

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2 if self.is_stderr else 1

    def write(self, data: Any) -> int:
        self.channel.tell("print", text=bytes(data), stderr=self.is_stderr)
        return len(data)


def _redirect_output(channel: Channel, colour: bool) -> None:
    """Have Go print, since it knows whether stdout is for records."""
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(_Stream(channel, is_stderr), "utf-8", "replace", write_through=True)
        for is_stderr in (False, True)
    )
    color.ANSIBLE_COLOR = colour
    painted = color.stringc

    def display(
        _: Any,
        msg: str,
        color: str | None = None,
        stderr: bool = False,
        screen_only: bool = False,
        log_only: bool = False,
        newline: bool = True,
        **__: Any,
    ) -> None:
        if not log_only:
            text = msg.removesuffix("\n")
            ending = "\n" if newline or text != msg else ""
            (sys.stderr if stderr else sys.stdout).write((painted(text, color) if color else text) + ending)

    Display.display = display


class _Result(collections.namedtuple("_Result", "host task fields")):
    """Stands for a result, of which each callback gets its own copy."""


class Run:
    """The callbacks, and the objects that they have been shown. Each kind of event has a method."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.callbacks: list[Any] = []
        self.loader = runtime.new_loader(None)
        self.inventory = Inventory(channel)
        self.variables = VariableManager(channel, self.inventory, self.loader)
        self.stats = AggregateStats()
        self.play: Any = None
        self.tasks: dict[int, Any] = {}
        self.attempts: collections.Counter[tuple[int, str]] = collections.Counter()
        self.includes: dict[str, Any] = {}
        self.includers: dict[str, _Result] = {}

    def load(self, name: str, is_wanted: Callable[[type], bool]) -> bool:
        with self._guard(name, "is not run"):
            kind = callback_loader.get(name, class_only=True)
            if kind is None:
                raise LookupError("it is not installed, or cannot be imported")
            if is_wanted(kind) and not any(type(known) is kind for known in self.callbacks):
                callback = kind()
                release.start_callback(callback)
                self.callbacks.append(callback)
                return True
        return False

    @contextlib.contextmanager
    def _guard(self, name: str, consequence: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.channel.tell("failure", plugin=name, consequence=consequence, error=describe(error))

    def send(self, method: str, *args: Any, **options: Any) -> None:
        for callback in self.callbacks:
            for name in () if callback.disabled else (method, "v2_on_any"):
                with self._guard(callback._load_name.rpartition(".")[2], "failed in " + name):
                    if release.implements(callback, name):
                        own = [release.result_for(callback, *arg) if type(arg) is _Result else arg for arg in args]
                        getattr(callback, name)(*own, **options)

    def playbook_started(self, file: str, plays: list[dict[str, Any]]) -> None:
        self.loader.set_basedir(os.path.dirname(os.path.abspath(file)))
        book = Playbook(self.loader)
        book._file_name, book._basedir = file, self.loader.get_basedir()
        book._entries = [self._new_play(description) for description in plays]
        self.send("v2_playbook_on_start", book)

    def _new_play(self, description: dict[str, Any]) -> Any:
        play = playbook.new_play(description, self.loader)
        play._variable_manager, play.vars = self.variables, ReadOnly()
        return play

    def play_started(self, description: dict[str, Any], is_new: bool, has_hosts: bool) -> None:
        if is_new:
            self.play = self._new_play(description)
            self.play.get_tasks = lambda: [[playbook.new_task(task, self.play) for task in self.channel.ask("tasks")]]
        self.send("v2_playbook_on_play_start", self.play)
        if not has_hosts:
            self.send("v2_playbook_on_no_hosts_matched")

    def _task(self, number: int, name: str) -> Any:
        if number not in self.tasks:
            self.tasks[number] = playbook.new_task(self.channel.ask("task"), self.play)
            self.tasks[number]._variable_manager = self.variables
        task = self.tasks[number]
        if task.name:
            task.name = name  # rendered
        return task

    def task_started(self, number: int, name: str, hosts: list[str], is_handler: bool) -> None:
        task = self._task(number, name)
        if is_handler:
            for host in hosts:
                self.send("v2_playbook_on_notify", task, self.inventory.host(host))
            self.send("v2_playbook_on_handler_task_start", task)
        else:
            self.send("v2_playbook_on_task_start", task, is_conditional=False)
        for host in hosts:
            self.send("v2_runner_on_start", self.inventory.host(host), task)

    def retrying(self, number: int, name: str, host: str, left: int) -> None:
        self.attempts[number, host] += 1
        attempts = self.attempts[number, host]
        fields = {"changed": False, "attempts": attempts, "retries": attempts + left}
        self.send("v2_runner_retry", _Result(self.inventory.host(host), self._task(number, name), fields))

    def result(self, number: int, name: str, host: str, status: str, fields: Any, delegate: str, ignored: bool) -> None:
        del self.attempts[number, host]
        task = self._task(number, name)
        if delegate:
            task = task.copy()
            task.delegate_to = delegate
        is_item = "_ansible_item_label" in fields
        ending = {"changed": "ok", "unreachable": "failed" if is_item else status}.get(status, status)
        result = _Result(self.inventory.host(host), task, {**fields, **_marks(task, fields)})
        if "censored" in fields and task.loop is not None and not is_item:
            result.fields["results"] = [fields]  # or displays would take it for a task without a loop
        if ending == "ok" and isinstance(task, TaskInclude):
            self._add_include(result)
            return
        if ending == "ok" and fields.get("diff") and task.diff:
            self.send("v2_on_file_diff", result)
        if is_item:
            self.send("v2_runner_item_on_" + ending, result)
        else:
            self.send("v2_runner_on_" + ending, result, **({"ignore_errors": ignored} if ending == "failed" else {}))
        if ending == "ok" and "ansible_stats" in fields:
            self._add_stats(host, **fields["ansible_stats"])

    def _add_stats(self, host: str, data: Any = None, per_host: bool = False, aggregate: bool = True, **_: Any) -> None:
        add = self.stats.update_custom_stats if aggregate else self.stats.set_custom_stats
        for name, value in (data or {}).items():
            add(name, value, host if per_host else None)

    def _add_include(self, result: _Result) -> None:
        """Keep a result until the task is over. Go has one for each file, where Ansible has one for each host."""
        fields = result.fields
        key = repr(fields)
        if key not in self.includes:
            name = fields.get("include") or fields.get("include_args", {}).get("name") or fields.get("censored")
            item = {key: fields[key] for key in ("ansible_loop_var", fields.get("ansible_loop_var")) if key in fields}
            self.includes[key] = IncludedFile(name, {}, item, result.task)
        self.includes[key]._hosts.append(result.host)
        self.includers.setdefault(result.host.name, result)

    def announce_includes(self) -> None:
        for result in self.includers.values():
            self.send("v2_runner_on_ok", result)
        for included in self.includes.values():
            self.send("v2_playbook_on_include", included)
        self.includes, self.includers = {}, {}

    def run_ended(self, recaps: dict[str, list[int]]) -> None:
        for host, counts in recaps.items():
            self.stats.processed[host] = 1
            for name, count in zip(COUNTS, counts):
                if count:
                    getattr(self.stats, name)[host] = count
        self.send("v2_playbook_on_stats", self.stats)


def _marks(task: Any, fields: dict[str, Any]) -> dict[str, bool]:
    """Return the private fields that tell Ansible's displays how much of a result to show."""
    marks = {"_ansible_no_log": "censored" in fields}
    action = task.resolved_action.removeprefix("ansible.builtin.")
    if action in ("gather_facts", "setup"):
        marks["_ansible_verbose_override"] = True
    elif not fields.keys() & {"censored", "results", "skipped"}:
        if action == "debug" and "exception" not in fields or action == "assert" and not task.args.get("quiet"):
            marks["_ansible_verbose_always"] = True
    return marks
