"""What callbacks get in place of Ansible's inventory and variable manager. Both only read, and ask Go."""

from __future__ import annotations

import functools
from typing import Any, NoReturn

from ansible.errors import AnsibleError
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.vars.hostvars import HostVars

from . import release
from .channel import Channel


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise AnsibleError("a callback can read variables, but setting them is not supported")


class ReadOnly(dict[str, Any]):
    """A host's or play's variables. Changing this copy would do nothing, so it is an error."""

    __setitem__ = __delitem__ = update = setdefault = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class Inventory:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._known: dict[str, Any] = {}
        self._groups: dict[str, Any] = {}

    def host(self, name: str) -> Any:
        if name not in self._known:
            address, groups = self._channel.ask("host", name=name)
            host = self._known[name] = Host(name)
            host.groups = [self._groups.setdefault(group, Group(group)) for group in ("all", *groups)]
            for group in host.groups:
                group.hosts.append(host)
            host.address, host.vars = address or name, ReadOnly({"ansible_host": address} if address else {})
        return self._known[name]

    def get_hosts(self, pattern: Any = "all", **_: Any) -> list[Any]:
        text = pattern if isinstance(pattern, str) else ",".join(pattern)
        return [self.host(name) for name in self._channel.ask("match", pattern=text)]

    list_hosts = get_hosts

    def get_host(self, name: str) -> Any:
        return next((host for host in self.get_hosts(name) if host.name == name), None)

    @property
    def hosts(self) -> dict[str, Any]:
        return {host.name: host for host in self.get_hosts()}

    @property
    def groups(self) -> dict[str, Any]:
        return {group.name: group for host in self.get_hosts() for group in host.groups}


class VariableManager:
    def __init__(self, channel: Channel, inventory: Inventory, loader: Any) -> None:
        self._channel, self._inventory = channel, inventory
        self._hostvars = HostVars(inventory=inventory, variable_manager=self, loader=loader)

    @functools.cached_property
    def extra_vars(self) -> Any:
        return self._channel.ask("extra_vars")

    @property
    def _extra_vars(self) -> Any:
        return self.extra_vars

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **options: Any) -> dict[str, Any]:
        """Return a copy of the definitions. Any play stands for the current one."""
        found = self._channel.ask("variables", host=host.name if host else "", in_play=bool(play or task))
        found.update(release.EXTRA_VARIABLES, vars=dict(found))
        if options.get("include_hostvars", True):
            found["hostvars"] = self._hostvars
        return dict(found)

    set_host_variable = set_host_facts = set_nonpersistent_facts = clear_facts = _refuse
