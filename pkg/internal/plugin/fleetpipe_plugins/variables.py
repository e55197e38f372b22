"""A host's variables and hostvars, which stay in Go until a plugin reads them.

Reading on demand is what tells Go which results drew on a secret, and spares a plugin that wants one name the
cost of thousands.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from ansible.vars.hostvars import HostVars, HostVarsVars

from . import release
from .channel import Channel
from .values import tagged

# The type checker cannot merge dict's methods with those of MutableMapping, which are meant to win.
_Dict: Any = dict


class Variables(MutableMapping[str, Any], _Dict):  # type: ignore[misc]
    """The variables of one of Go's scopes: as definitions, or rendered by Go.

    It is a dict because plugins check for one. Changes stay in this object.
    """

    def __init__(self, channel: Channel, handle: int, rendered: bool) -> None:
        # Some of Python's C code takes a dict with no entries of its own for an empty one.
        _Dict.__init__(self, {"": None})
        self.channel, self.handle, self.rendered = channel, handle, rendered
        self.changed = False
        self._known: dict[str, Any] = dict(release.EXTRA_VARIABLES)
        self._absent: set[str] = set()
        self._names: dict[str, None] | None = None

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            found = self._may_exist(name) and self._ask("value" if self.rendered else "definition", name=name)
            if not found:
                self._absent.add(name)
                raise KeyError(name)
            self._known[name] = found[0]
        return release.taken(self._known[name]) if self.rendered else self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._known or self._may_exist(name) and bool(self._ask("has", name=name))

    def __setitem__(self, name: str, value: Any) -> None:
        self.changed = True
        self._known[name] = value
        self._absent.discard(name)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self.changed = True
        self._known.pop(name, None)
        self._absent.add(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all_names())

    def __len__(self) -> int:
        return len(self._all_names())

    def __bool__(self) -> bool:
        return True

    def __or__(self, other: Any) -> Any:
        merged = self.copy()
        merged.update(other)
        return merged

    def __ror__(self, other: Any) -> Any:
        return {**other, **self}

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return dict, (dict(self),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Variables:
        twin = self.copy()
        twin._known = copy.deepcopy(self._known, memo)
        return twin

    def copy(self) -> Variables:
        twin = Variables(self.channel, self.handle, self.rendered)
        twin.changed, twin._names = self.changed, self._names
        twin._known, twin._absent = dict(self._known), set(self._absent)
        return twin

    __copy__ = copy

    def _ask(self, question: str, **arguments: Any) -> Any:
        return self.channel.ask("variables." + question, scope=self.handle, **arguments)

    def _may_exist(self, name: object) -> bool:
        return isinstance(name, str) and name not in self._absent

    def _all_names(self) -> list[str]:
        if self._names is None:
            self._names = dict.fromkeys(self._ask("names"))
            # Whoever lists the definitions is likely to read them all. Secret ones are not among these.
            for name, definition in ({} if self.rendered else self._ask("definitions")).items():
                if name not in self._absent:
                    self._known.setdefault(name, definition)
        return [name for name in {**self._names, **self._known} if name not in self._absent]


class _Hosts:
    """Stands in for both the inventory and the variable manager behind Ansible's HostVars."""

    def __init__(self, channel: Channel, handle: int) -> None:
        self.handle = handle
        self._by_name = Variables(channel, handle, rendered=True)

    @property
    def hosts(self) -> Mapping[str, Any]:
        return dict.fromkeys(self._by_name._ask("names"))

    def get_host(self, name: str) -> str | None:
        return name if name in self._by_name else None

    def get_vars(self, host: str, **_: Any) -> Variables:
        values = self._by_name[host]._vars
        return Variables(values.channel, values.handle, rendered=False)


def prepare(channel: Channel) -> None:
    """Teach the codec Go's scopes. hostvars is Ansible's own class, since Ansible checks for that exact type."""
    release.accept_as_variables(Variables)
    initialize = HostVarsVars.__init__

    def render_in_go(self: Any, variables: Any, *rest: Any, **options: Any) -> None:
        if isinstance(variables, Variables):
            variables = Variables(channel, variables.handle, rendered=True)
        initialize(self, variables, *rest, **options)

    def read_hostvars(handle: int) -> Any:
        hosts = _Hosts(channel, handle)
        return HostVars(inventory=hosts, variable_manager=hosts, loader=None)

    HostVarsVars.__init__ = render_in_go
    channel.codec.readers.update(
        definitions=lambda handle: Variables(channel, handle, rendered=False),
        values=lambda handle: Variables(channel, handle, rendered=True),
        host=lambda handle: release.host_variables(Variables(channel, handle, rendered=True)),
        hostvars=read_hostvars,
    )
    channel.codec.writers.update(
        {
            Variables: _write_variables,
            HostVarsVars: lambda host: _write_variables(host._vars),
            HostVars: lambda hosts: tagged("handle", hosts._inventory.handle),
        }
    )


def _write_variables(variables: Any) -> dict[str, Any] | None:
    if isinstance(variables, Variables) and variables.rendered and not variables.changed:
        return tagged("handle", variables.handle)
    return None
