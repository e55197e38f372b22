"""Action plugins. A worker serves one task for one host, so it may change Ansible's classes to suit them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleAction, AnsibleActionSkip, AnsibleError
from ansible.playbook.task import Task
from ansible.plugins import loader as plugin_loader
from ansible.template import Templar

from . import playbook, release, runtime
from .channel import Channel, describe
from .steps import Steps, new_connection


def load(channel: Channel, name: str) -> bool:
    """Import an action and what most need. Report whether one host runs it for all."""
    # The first use of each of these fills caches, which would otherwise be filled again in every fork.
    playbook.set_flags({"verbosity": 0, "check": False, "tags": [], "become_method": ""})
    task = Task()
    for kind in ("ssh", "local"):
        task.connection = kind
        new_connection(task, {"connection": kind, "become": True, "become_method": "sudo"}, lambda _: {})
    task.dump_attrs()  # reading keywords imports more
    return bool(getattr(_class_of(name), "BYPASS_HOST_LOOP", False))


def run(channel: Channel, name: str, **assignment: Any) -> dict[str, Any]:
    """Run an action. The answer has its result, and what it raised, if anything."""
    try:
        result = _run(channel, name, **assignment)
        if not isinstance(result, Mapping):
            raise TypeError(f"the action returned {type(result).__name__}, not a dict")
        fields = {key: result[key] for key in result if key != "exception"}
        is_template = release.is_file_template if name.endswith("include_vars") else release.is_template
        return {"result": channel.codec.definitions(fields, is_template)}
    except AnsibleAction as error:
        skips = isinstance(error, AnsibleActionSkip)
        result = {"msg": error.message, **error.result}
        return {"result": result, "raised": describe(error), "skips": skips}
    except BaseException as error:
        return {"raised": describe(error)}


def _class_of(name: str) -> Any:
    found = plugin_loader.action_loader.get(name, class_only=True)
    if found is None:
        raise AnsibleError("it has no class ActionModule that can be run")
    return found


def _run(
    channel: Channel,
    name: str,
    description: dict[str, Any],
    variables: Any,
    search_path: list[str],
    basedir: str,
    access: dict[str, Any],
    refusal: str,
    flags: dict[str, Any],
) -> Any:
    if refusal and getattr(_class_of(name), "_requires_connection", True):
        raise AnsibleError(refusal)
    playbook.set_flags(flags)
    loader = runtime.new_loader(basedir)
    play = playbook.new_play({"keywords": {"name": variables.get("ansible_play_name")}, "file": ""}, loader)
    task = playbook.new_task(description, play)
    task.module_defaults = task._load_module_defaults("module_defaults", task.module_defaults)
    Task.get_search_path = lambda _: list(search_path)
    templar = Templar(loader=loader, variables=variables)
    steps = Steps(channel, task, access)
    action = plugin_loader.action_loader.get(
        name,
        task=task,
        connection=steps.connection,
        play_context=steps.connection._play_context,
        loader=loader,
        templar=templar,
        shared_loader_obj=plugin_loader,
    )
    try:
        return action.run(task_vars=variables)
    finally:
        loader.cleanup_all_tmp_files()
        steps.clean_up(action)
