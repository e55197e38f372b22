"""An Ansible callback that prints what play-run would: one JSON line for each result, then the recap."""

import json
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    """Writes result records."""

    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "events"

    play = ""

    def emit(self, **fields: Any) -> None:
        print(json.dumps(fields, default=str), flush=True)

    def report(self, event: Any, status: str, in_loop: bool = False) -> None:
        result = dict(event.result)
        if event.task.action.rpartition(".")[2] in ("include_tasks", "include_role") and (in_loop or status == "ok"):
            return  # reported once the file has been read
        if status == "ok" and result.get("changed"):
            status = "changed"
        item = {"item": self._get_item_label(result)} if in_loop else {}
        if in_loop and result.get("unreachable"):
            status = "unreachable"
        task = event.task
        title = task.get_name().replace(task.name, event.task_name) if task.name else task.get_name()  # rendered
        self.emit(
            host=event.host.name, play=self.play, task=title, module=task.action, status=status, result=result, **item
        )

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.play = play.get_name()

    def v2_runner_on_ok(self, result: Any) -> None:
        self.report(result, "ok")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.report(result, "failed")

    def v2_runner_on_skipped(self, result: Any) -> None:
        if result.task.action.rpartition(".")[2] != "meta":  # the recap does not count these
            self.report(result, "skipped")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.report(result, "unreachable")

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self.report(result, "ok", in_loop=True)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self.report(result, "failed", in_loop=True)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self.report(result, "skipped", in_loop=True)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        for host in included_file._hosts:
            self.emit(host=host.name, play=self.play, task=included_file._task.get_name(), status="ok", result={})

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self.emit(recap={host: stats.summarize(host) for host in stats.processed})
