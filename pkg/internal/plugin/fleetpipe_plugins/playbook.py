"""Ansible's own objects for a play and a task, filled in from what Go has loaded."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible import context
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display

from . import release

INCLUDES = {"include_tasks": TaskInclude, "include_role": IncludeRole}
LISTS = ("changed_when", "failed_when", "notify", "until")


def set_flags(flags: Mapping[str, Any]) -> None:
    """Have the run's flags where ansible-playbook keeps its own."""
    context.CLIARGS = CLIArgs(flags)
    Display().verbosity = flags["verbosity"]


def new_play(description: Mapping[str, Any], loader: Any) -> Any:
    return _filled(Play(), description, loader)


def new_task(description: Mapping[str, Any], play: Any) -> Any:
    role = description["role"] and _new_role(play, **description["role"])
    kind = INCLUDES.get(description["builtin"], Handler if description["handler"] else Task)
    task = _filled(kind(block=Block(play=play, role=role), role=role), description, play._loader)
    task.tags = [tag for tag in description["keywords"]["tags"] if tag not in play.tags]  # it inherits those
    if kind is IncludeRole:
        task._role_name = task.args.get("name")
    task.statically_loaded = description["builtin"] not in INCLUDES
    release.set_resolved_action(task, description["resolved"])
    return task


def _new_role(play: Any, name: str, path: str, collection: str) -> Any:
    role = Role(play=play)
    role._role_name, role._role_path, role._role_collection = name, path, collection or None
    return role


def _filled(thing: Any, description: Mapping[str, Any], loader: Any) -> Any:
    thing._loader = loader
    for name, value in description["keywords"].items():
        attribute = "async_val" if name == "async" else name
        if value is not None and attribute in thing.fattributes:
            setattr(thing, attribute, [value] if name in LISTS and not isinstance(value, list) else value)
    if description["file"]:
        release.set_place(thing, os.path.abspath(description["file"]), description["line"])
    return thing
