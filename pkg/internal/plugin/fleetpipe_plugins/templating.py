"""Filters, tests and lookups."""

from __future__ import annotations

import collections
import contextlib
import os
from collections.abc import Callable, Iterator, MappingView, Sequence
from typing import Any

import jinja2
from ansible.errors import AnsibleError
from ansible.plugins.loader import filter_loader, lookup_loader, test_loader
from ansible.template import Templar
from jinja2.sandbox import SandboxedEnvironment

from . import release, runtime
from .channel import Channel
from .values import Encoded, listed
from .variables import Variables

LOADERS = {"filter": filter_loader, "test": test_loader}


class Loaded:
    """What a worker keeps between calls. Finding a collection's filter takes milliseconds."""

    def __init__(self) -> None:
        self.plugins: dict[tuple[str, str, int], Any] = {}
        self.templars: dict[tuple[str | None, int], Any] = {}


def short_names(channel: Channel, kind: str) -> list[str]:
    """List the filters or tests that files in plugin directories define, beside or in place of ansible-core's."""
    return [plugin._load_name for plugin in LOADERS[kind].all() if not runtime.is_core(plugin._original_path)]


def exists(channel: Channel, kind: str, name: str) -> bool:
    """Report whether a collection has a filter or test."""
    return _plugin(channel, kind, name) is not None


def apply(
    channel: Channel,
    kind: str,
    name: str,
    args: list[Any],
    keywords: dict[str, Any],
    variables: Variables,
    basedir: str | None,
    has_failures: bool,
) -> Encoded:
    """Call a filter or test. Its input is the first of args."""
    plugin = _plugin(channel, kind, name)
    if not plugin:
        raise AnsibleError(f"there is no {kind} plugin named {name!r}")
    templar = _templar(channel, basedir)

    def run(args: list[Any], keywords: dict[str, Any]) -> Any:
        result = plugin.j2_function(*_implied_arguments(plugin.j2_function, templar, variables), *args, **keywords)
        return bool(result) if kind == "test" else result

    outer, templar.available_variables = templar.available_variables, variables
    try:
        return _call(channel, templar, plugin, run, args, keywords, has_failures)
    finally:
        templar.available_variables = outer


def lookup(
    channel: Channel,
    name: str,
    args: list[Any],
    keywords: dict[str, Any],
    variables: Variables,
    basedir: str | None,
    in_loop: bool,
    has_failures: bool,
) -> Encoded:
    """Call a lookup. Go applies wantlist and errors, and decides when a definition among the results is rendered."""
    loader = runtime.new_loader(basedir)
    templar = Templar(loader=loader, variables=variables)
    plugin = lookup_loader.get(name, loader=loader, templar=templar)
    if plugin is None:
        raise AnsibleError(f"there is no lookup plugin named {name!r}")

    def run(terms: list[Any], options: dict[str, Any]) -> Any:
        results = plugin.run(terms, variables=variables, **options)
        if not isinstance(results, Sequence) or isinstance(results, (str, bytes)):
            raise AnsibleError(f"it returned {type(results).__name__}, not a list")
        return channel.codec.definitions(list(results))

    with _own_environment(), release.looking_up(in_loop):
        return _call(channel, templar, plugin, run, args, keywords, has_failures)


def use(channel: Channel, operation: str, args: list[Any], keywords: dict[str, Any], has_failures: bool) -> Encoded:
    """Do what a template does to an object that a plugin gave, which is the first of args."""
    for value in (*args, *keywords.values()):
        if isinstance(value, jinja2.Undefined):
            return channel.codec.values(value)
    jinja, thing = SandboxedEnvironment(), args[0]
    if operation == "call":
        return channel.codec.values(thing(*args[1:], **keywords))
    operations: dict[str, Callable[..., Any]] = {"getattr": jinja.getattr, "getitem": jinja.getitem, "list": listed}
    return channel.codec.values(operations[operation](*args))


def _call(
    channel: Channel,
    templar: Any,
    plugin: Any,
    run: Callable[[list[Any], dict[str, Any]], Any],
    args: list[Any],
    keywords: dict[str, Any],
    has_failures: bool,
) -> Encoded:
    """Call a plugin under 2.20's rule: an undefined value that it is given, or that it touches, is its result."""
    with release.rendering(templar):
        if has_failures:
            undefined = [value for value in (*args, *keywords.values()) if isinstance(value, jinja2.Undefined)]
            if undefined and not release.takes_markers(plugin):
                return channel.codec.values(undefined[0])
            args = [release.guarded(value) for value in args]
            keywords = {name: release.guarded(value) for name, value in keywords.items()}
        try:
            with release.calling(plugin):
                result = run(args, keywords)
                if isinstance(result, (Iterator, MappingView)):
                    result = listed(result)
        except Exception as error:
            result = release.marker_behind(error)
            if result is None:
                raise
        return channel.codec.values(result)


def _implied_arguments(function: Any, templar: Any, variables: Variables) -> tuple[Any, ...]:
    """Return what pass_context, pass_eval_context or pass_environment asks Jinja for."""
    wanted = getattr(function, "jinja_pass_arg", None)
    if wanted is None:
        return ()
    environment = release.environment_of(templar)
    if wanted.name == "environment":
        return (environment,)
    context = environment.context_class(environment, collections.ChainMap(variables, environment.globals), None, {})
    return (context.eval_ctx if wanted.name == "eval_context" else context,)


def _loaded(channel: Channel) -> Loaded:
    if __name__ not in channel.state:
        channel.state[__name__] = Loaded()
    loaded: Loaded = channel.state[__name__]
    return loaded


def _plugin(channel: Channel, kind: str, name: str) -> Any:
    plugins, key = _loaded(channel).plugins, (kind, name, runtime.search_size(channel))
    if key not in plugins:
        try:
            plugins[key] = LOADERS[kind].get(name)
        except KeyError:  # how the loader says that a collection, or its directory of this kind, is missing
            return None
    return plugins[key]


def _templar(channel: Channel, basedir: str | None) -> Any:
    templars, key = _loaded(channel).templars, (basedir, runtime.search_size(channel))
    if key not in templars:
        templars[key] = Templar(loader=runtime.new_loader(basedir), variables={})
    return templars[key]


@contextlib.contextmanager
def _own_environment() -> Iterator[None]:
    """Undo changes to the environment and the working directory, which in Ansible end with the task's process."""
    environment, folder = dict(os.environ), os.getcwd()
    try:
        yield
    finally:
        os.chdir(folder)
        if os.environ != environment:
            os.environ.clear()
            os.environ.update(environment)
