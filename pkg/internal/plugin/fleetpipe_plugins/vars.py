"""Vars plugins, but for host_group_vars, whose work Go does."""

from __future__ import annotations

import os
from typing import Any

from ansible import constants
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader

from . import release, runtime
from .channel import Channel
from .values import Encoded

BUILTIN = ("host_group_vars", "ansible.builtin.host_group_vars", "ansible.legacy.host_group_vars")


def enabled(channel: Channel) -> list[dict[str, Any]]:
    """List the plugins that run, lowest first: those that need no enabling, and then those that the setting names."""
    found = [
        os.path.splitext(os.path.basename(plugin._original_path))[0]
        for plugin in vars_loader.all(class_only=True)
        if not getattr(plugin, "REQUIRES_ENABLED", False)
    ]
    plugins, above = [], False
    for name in dict.fromkeys([*found, *filter(None, constants.VARIABLE_PLUGINS_ENABLED)]):
        if name in BUILTIN:
            above = True
            continue
        plugin = vars_loader.get(name)
        if plugin is None:
            channel.tell("warning", text=f"there is no vars plugin named {name!r}, so it gives no variables")
        else:
            plugins.append({"name": name, "file": plugin._original_path, "above": above, "stages": _stages(plugin)})
    return plugins


def _stages(plugin: Any) -> list[str]:
    try:
        stage = plugin.get_option("stage")
    except (AttributeError, KeyError):
        stage = None
    stage = stage or {"demand": "task", "start": "inventory"}[constants.RUN_VARS_PLUGINS]
    return ["inventory", "task"] if stage == "all" else [stage]


def get(channel: Channel, name: str, folder: str, entities: list[dict[str, Any]]) -> Encoded:
    """Return what a plugin gives to some groups, or to a host, from one folder."""
    plugin = vars_loader.get(name)
    found = plugin.get_vars(runtime.new_loader(folder), folder, [_entity(**entity) for entity in entities])
    return channel.codec.definitions(found, release.is_loaded_template)


def _entity(name: str, vars: dict[str, Any], groups: list[str] | None) -> Any:
    entity = Group(name) if groups is None else Host(name)
    entity.vars.update(vars)
    for group in groups or ():
        entity.add_group(Group(group))
    return entity
