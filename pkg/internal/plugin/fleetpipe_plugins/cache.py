"""Cache plugins, as the store of hosts' facts."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import cache_loader

from . import release
from .channel import Channel


def get(channel: Channel, name: str, host: str) -> Any:
    cache = _open(channel, name)
    with contextlib.suppress(KeyError):
        if release.may_be_cached(cache, host):
            return cache.get(host)
    return None


def put(channel: Channel, name: str, host: str, facts: dict[str, Any]) -> None:
    _open(channel, name).set(host, facts)


def delete(channel: Channel, name: str, host: str) -> None:
    cache = _open(channel, name)
    with contextlib.suppress(KeyError):
        if release.may_be_cached(cache, host):
            cache.delete(host)


def _open(channel: Channel, name: str) -> Any:
    """Return the worker's plugin. Ansible goes on without one that lacks a library or an option, and so do we."""
    if __name__ not in channel.state:
        try:
            cache, problem = cache_loader.get(name), "it cannot be loaded"
        except AnsibleError as error:
            cache, problem = None, str(error)
        if cache is None:
            channel.tell("warning", text=f"facts last for one run, without the cache plugin {name}: {problem}")
            cache = cache_loader.get("ansible.builtin.memory")
        channel.state[__name__] = cache
    return channel.state[__name__]
