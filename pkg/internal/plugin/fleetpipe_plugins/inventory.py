"""Inventory plugins."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.plugins.loader import inventory_loader

from . import release, runtime
from .channel import Channel

ORIGIN = ("inventory_file", "inventory_dir")


def parse(
    channel: Channel,
    name: str,
    source: str,
    earlier_sources: list[str],
    groups: list[dict[str, Any]],
    hosts: list[dict[str, Any]],
    use_cache: bool,
) -> dict[str, Any] | None:
    """Add a source to the inventory so far. Return all groups and hosts, with the variables that the plugin set.

    Return None if the plugin does not take such a source.
    """
    plugin = inventory_loader.get(name)
    if plugin is None:
        raise AnsibleError(f"there is no inventory plugin named {name!r}")
    if not plugin.verify_file(source):
        return None
    inventory = _inventory_of(groups, hosts)
    inventory.processed_sources, inventory.current_source = earlier_sources, source
    plugin.parse(inventory, runtime.new_loader(None), source, cache=use_cache)
    with contextlib.suppress(AttributeError):  # how a plugin without a cache says so
        plugin.update_cache_if_changed()
    _refuse_removals(inventory, groups, hosts)

    is_template: Callable[[str], bool] = release.is_file_template
    if getattr(plugin, "trusted_by_default", False):
        is_template = bool
    group_vars, host_vars = ({entry["name"]: entry["vars"] for entry in entries} for entries in (groups, hosts))
    return {
        "groups": [
            {
                "name": group.name,
                "priority": group.priority,
                "children": [child.name for child in group.child_groups],
                "hosts": [host.name for host in group.hosts],
                "vars": channel.codec.definitions(_new_vars(group, group_vars), is_template),
            }
            for group in inventory.groups.values()
        ],
        "hosts": [
            {"name": host.name, "vars": channel.codec.definitions(_new_vars(host, host_vars), is_template)}
            for host in inventory.hosts.values()
        ],
    }


def _inventory_of(groups: list[dict[str, Any]], hosts: list[dict[str, Any]]) -> Any:
    inventory = InventoryData()
    for host in hosts:
        inventory.current_source = host["file"]
        inventory.add_host(host["name"])
        inventory.hosts[host["name"]].vars.update(host["vars"])
    for group in groups:
        inventory.add_group(group["name"])
    for group in groups:
        made = inventory.groups[group["name"]]
        made.vars.update(group["vars"])
        made.priority = group["priority"]
        for name in group["children"]:
            made.add_child_group(inventory.groups[name])
        for name in group["hosts"]:
            made.add_host(inventory.hosts[name])
    return inventory


def _new_vars(entity: Any, earlier: dict[str, dict[str, Any]]) -> dict[str, Any]:
    before = earlier.get(entity.name, {})
    return {
        name: value
        for name, value in entity.vars.items()
        if name not in ORIGIN and (name not in before or before[name] is not value)
    }


def _refuse_removals(inventory: Any, groups: list[dict[str, Any]], hosts: list[dict[str, Any]]) -> None:
    gone = [host["name"] for host in hosts if host["name"] not in inventory.hosts]
    for group in groups:
        now = inventory.groups.get(group["name"])
        if now is None:
            gone.append(group["name"])
        elif now.name != "ungrouped":
            gone += sorted(set(group["hosts"]).difference(host.name for host in now.hosts))
    if gone:
        raise AnsibleError(f"it removed {gone[0]}, and a plugin may only add to what earlier sources gave")
