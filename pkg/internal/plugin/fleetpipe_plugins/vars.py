"""Vars plugins, but for host_group_vars, whose work Go does."""

from __future__ import annotations

import os
from typing import Any

from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import vars_loader

from . import release, runtime
from .channel import Channel
from .values import Encoded


def enabled(channel: Channel, names: list[str], files: list[str]) -> list[dict[str, Any]]:
    """List the plugins that run, lowest first: those in files that need no enabling, and then the named ones."""
    wanted = {os.path.realpath(file) for file in files}
    for file in files:  # an earlier stage may have found it in a directory that this one does not search
        vars_loader.add_directory(os.path.dirname(file))
    found = [
        os.path.splitext(os.path.basename(plugin._original_path))[0]
        for plugin in vars_loader.all(class_only=True)
        if os.path.realpath(plugin._original_path) in wanted and not getattr(plugin, "REQUIRES_ENABLED", False)
    ]
    plugins = {}
    for name in [*found, *names]:
        plugin = vars_loader.get(name)
        if plugin is None:
            channel.tell("warning", text=f"there is no vars plugin named {name!r}, so it gives no variables")
        elif runtime.is_core(plugin._original_path):
            plugins[""] = {"name": name}
        else:
            plugins[plugin._original_path] = {"name": name, "file": plugin._original_path, "stage": _stage(plugin)}
    return list(plugins.values())


def _stage(plugin: Any) -> Any:
    try:
        return plugin.get_option("stage")
    except (AttributeError, KeyError):
        return None


def get(channel: Channel, name: str, file: str, folder: str, entities: list[dict[str, Any]]) -> Encoded:
    """Return what a plugin gives to some groups, or to a host, from one directory."""
    if "." not in name:
        vars_loader.add_directory(os.path.dirname(file))
    plugin = vars_loader.get(name)
    found = plugin.get_vars(runtime.new_loader(folder), folder, [_entity(channel, **entity) for entity in entities])
    return channel.codec.definitions(found, release.is_loaded_template)


def _entity(channel: Channel, name: str, vars: dict[str, Any], groups: list[str] | None, file: str) -> Any:
    entity = _group(channel, name) if groups is None else Host(name)
    if file:
        entity.vars.update(inventory_file=file, inventory_dir=os.path.dirname(file))
    entity.vars.update(vars)
    for group in groups or ():
        entity.add_group(_group(channel, group))
    return entity


def _group(channel: Channel, name: str) -> Any:
    group = Group(name)
    group.get_hosts = lambda: [Host(member) for member in channel.ask("members", group=name)]
    return group
