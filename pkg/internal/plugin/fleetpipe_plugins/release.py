"""All that differs between releases of ansible-core, and all use of its private template machinery.

2.19 turned trust around. Since then text is data unless it is tagged as a template; before, all text was a
template unless it was wrapped as unsafe. Omit, undefined values and inline vault values changed with it.
"""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

import jinja2
import yaml
from ansible import template as ansible_template
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.parsing import vault
from ansible.plugins import loader as plugin_loader
from ansible.release import __version__
from ansible.vars.hostvars import HostVars, HostVarsVars

TAGS_TRUST = tuple(int(part) for part in __version__.split(".")[:2]) >= (2, 19)

if TAGS_TRUST:
    from ansible._internal._datatag._tags import Origin
    from ansible._internal._templating import (
        _access,
        _engine,
        _jinja_bits,
        _jinja_common,
        _jinja_plugins,
        _lazy_containers,
        _utils,
    )
    from ansible.module_utils._internal import _messages

    OMIT = _utils.Omit
else:
    from ansible.parsing.yaml.objects import AnsibleMapping, AnsibleUnicode, AnsibleVaultEncryptedUnicode
    from ansible.utils.unsafe_proxy import AnsibleUnsafeText

    OMIT = "__omit_place_holder__" + secrets.token_hex(20)

# Variables that the release expects among a task's, and that 2.20 does not have.
EXTRA_VARIABLES = {} if TAGS_TRUST else {"omit": OMIT}


def prepare() -> None:
    """Do what the release's own programs do before they load a plugin."""
    if hasattr(plugin_loader, "init_plugin_loader"):  # 2.14 does this on import
        plugin_loader.init_plugin_loader()
    if TAGS_TRUST:
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext([]))
        return
    yaml.SafeDumper.add_representer(AnsibleUnsafeText, _represent_unsafe)
    getattr(yaml, "CSafeDumper", yaml.SafeDumper).add_representer(AnsibleUnsafeText, _represent_unsafe)
    # Some of these releases list the implicit localhost too.
    HostVars.__iter__ = lambda self: iter(self._inventory.hosts)
    HostVars.__len__ = lambda self: len(self._inventory.hosts)


def _represent_unsafe(dumper: Any, text: str) -> Any:
    return dumper.represent_str(plain_text(text))


def plain_text(text: str) -> str:
    """Return text as an exact str. Some subclasses keep their type through str() and slices."""
    return "".join((text, ""))


def may_be_cached(cache: Any, key: str) -> bool:
    """Report whether to ask a cache plugin for a key. Since 2.19 it says itself, with a KeyError, that it has none."""
    return TAGS_TRUST or bool(cache.contains(key))


# Trust


class _Template(str):
    """A template that Go sent, on a release that has no mark for one."""


def template(source: str) -> Any:
    """Return text that Ansible's templar will render."""
    return ansible_template.trust_as_template(source) if TAGS_TRUST else _Template(source)


def data(value: Any) -> Any:
    """Return freshly parsed JSON in a form that Ansible's templar will not render, but for its templates."""
    return value if TAGS_TRUST else _wrapped(value)


def _wrapped(value: Any) -> Any:
    # Only text that could become Jinja is wrapped, since many libraries refuse a subclass of str.
    kind = type(value)
    if kind is str:
        return AnsibleUnsafeText(value) if "{" in value or value.startswith("#jinja2:") else value
    if kind is dict:
        return {_wrapped(key): _wrapped(item) for key, item in value.items()}
    if kind is list or kind is tuple:
        return kind(_wrapped(item) for item in value)
    return value


def is_template(text: str) -> bool:
    """Report whether text that a plugin gave back may be rendered."""
    return bool(ansible_template.is_trusted_as_template(text)) if TAGS_TRUST else isinstance(text, _Template)


def is_loaded_template(text: str) -> bool:
    """Be is_template for a plugin whose job is to load the project's YAML, which earlier releases do not mark."""
    return is_template(text) or not TAGS_TRUST and isinstance(text, AnsibleUnicode)


def is_file_template(text: str) -> bool:
    """Be is_loaded_template for a plugin that may also parse what it has fetched."""
    is_loaded = not TAGS_TRUST and isinstance(text, AnsibleUnicode) and os.path.isfile(text.ansible_pos[0] or "")
    return is_loaded or is_template(text)


# Inline vault values


def sealed(envelope: str) -> Any:
    """Return text that is decrypted when it is used."""
    if TAGS_TRUST:
        return vault.EncryptedString(ciphertext=envelope)
    value = AnsibleVaultEncryptedUnicode(envelope)
    value.vault = vault.VaultLib()
    return value


def envelope_of(value: Any) -> str | None:
    """Return the encrypted form of an inline vault value, or None for anything else."""
    if TAGS_TRUST:
        return plain_text(value._ciphertext) if isinstance(value, vault.EncryptedString) else None
    return str(value._ciphertext.decode()) if isinstance(value, AnsibleVaultEncryptedUnicode) else None


# Markers, which stand for values that are undefined or that failed to render


class _Marker(jinja2.StrictUndefined):  # type: ignore[misc]
    """Fails however it is used, where the release's own class would print its name."""

    def __repr__(self) -> NoReturn:
        raise jinja2.UndefinedError(self._undefined_hint)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> Any:
        return self


def marker(cause: str, missing: bool) -> Any:
    """Return a value that raises when it is used. cause_of gives back the very object `cause`."""
    if not TAGS_TRUST:
        return _Marker(hint=cause)
    with _template_context(_engine.TemplateEngine()):
        if missing:
            made = _jinja_common.UndefinedMarker()
        else:
            made = _jinja_common.CapturedExceptionMarker(AnsibleError(cause))
    made._undefined_hint = cause
    return made


def cause_of(value: jinja2.Undefined) -> str:
    """Return why a marker has no value."""
    cause: str = value._undefined_message
    return cause


def failure_of(value: jinja2.Undefined) -> BaseException | None:
    """Return the exception behind a marker, or None if the value is merely undefined."""
    return value._as_exception() if TAGS_TRUST and isinstance(value, _jinja_common.ExceptionMarker) else None


def marker_behind(error: BaseException) -> Any:
    """Return the marker whose use raised an exception, or None."""
    if TAGS_TRUST:
        return error.source if isinstance(error, _jinja_common.MarkerError) else None
    if isinstance(error, jinja2.UndefinedError):
        return _Marker(hint=error.message)
    if isinstance(error, AnsibleUndefinedVariable) and isinstance(error.orig_exc, jinja2.UndefinedError):
        return _Marker(hint=error.orig_exc.message)
    return None


def takes_markers(plugin: Any) -> bool:
    """Report whether a filter, test or lookup asks to be called with undefined arguments."""
    return bool(getattr(plugin, "accept_args_markers", False))


# The surroundings of a filter, test or lookup


def host_variables(variables: Mapping[str, Any]) -> Any:
    """Return what hostvars[name] gives."""
    return HostVarsVars(variables, loader=None, **({"host": ""} if TAGS_TRUST else {}))


def environment_of(templar: Any) -> Any:
    return templar._engine.environment if TAGS_TRUST else templar.environment


def _template_context(engine: Any) -> Any:
    return _utils.TemplateContext(template_value=None, templar=engine, options=_engine.TemplateOptions.DEFAULT)


def rendering(templar: Any) -> contextlib.AbstractContextManager[object]:
    """Enter the state in which Ansible renders a template, without the cost of compiling one."""
    return _template_context(templar._engine) if TAGS_TRUST else contextlib.nullcontext()


def calling(plugin: Any) -> contextlib.AbstractContextManager[object]:
    """Enter the state in which taking a marker from a guarded container raises, unless the plugin expects that."""
    if not TAGS_TRUST:
        return contextlib.nullcontext()
    state: contextlib.AbstractContextManager[object] = _jinja_common.JinjaCallContext(plugin.accept_lazy_markers)
    return state


def looking_up(in_loop: bool) -> contextlib.AbstractContextManager[object]:
    """Enter the state that tells a lookup whether it serves a with_ keyword."""
    if not TAGS_TRUST:
        return contextlib.nullcontext()
    state: contextlib.AbstractContextManager[object] = _jinja_plugins._LookupContext(invoked_as_with=in_loop)
    return state


def guarded(value: Any) -> Any:
    """Return a container in the form that `calling` watches."""
    return _lazy_containers.lazify_container(value) if TAGS_TRUST else value


def taken(value: Any) -> Any:
    """Return a variable's value as a plugin gets it from the Jinja context."""
    if TAGS_TRUST and _utils.TemplateContext.current(optional=True):
        _access.AnsibleAccessContext.current().access(value)
        return guarded(value)
    return value


class _Rendering(Mapping[str, Any]):
    """Renders definitions as a template reads them."""

    def __init__(self, definitions: Mapping[str, Any]) -> None:
        self.definitions = definitions
        self.engine = _utils.TemplateContext.current().templar
        self.rendered: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self.rendered:
            # `vars` is all the definitions again, in a type that the engine would pass over.
            self.rendered[name] = (_Rendering if name == "vars" else self.engine.template)(self.definitions[name])
        _access.AnsibleAccessContext.current().access(self.rendered[name])
        return self.rendered[name]

    def __contains__(self, name: object) -> bool:
        return name in self.definitions

    def __iter__(self) -> Iterator[str]:
        return iter(self.definitions)

    def __len__(self) -> int:
        return len(self.definitions)


def accept_as_variables(kind: type[Mapping[str, Any]]) -> None:
    """Let a templar take a subclass of dict as its variables. Since 2.19 it knows only exact types."""
    if not TAGS_TRUST:
        return
    flatten: Callable[[Any], Iterator[Any]] = _jinja_bits._flatten_and_lazify_vars

    def flatten_ours(mapping: Any) -> Iterator[Any]:
        if isinstance(mapping, _Rendering):
            return iter([mapping])
        return iter([_Rendering(mapping)]) if type(mapping) is kind else flatten(mapping)

    _jinja_bits._flatten_and_lazify_vars = flatten_ours
    _lazy_containers.register_known_types(kind, _Rendering)


# Tasks and their results, for actions and callbacks


def written(text: str) -> Any:
    """Return text that stands in a task and holds no Jinja, which an action may evaluate as an expression."""
    return template(text) if TAGS_TRUST else text


def set_place(thing: Any, file: str, line: int) -> None:
    """Say where a play or task was written."""
    if TAGS_TRUST:
        thing._ds, thing._origin = {}, Origin(path=file, line_num=line)
    else:
        thing._ds = AnsibleMapping()
        thing._ds.ansible_pos = (file, line, 1)


def set_resolved_action(task: Any, name: str) -> None:
    is_computed = isinstance(getattr(type(task), "resolved_action", None), property)
    setattr(task, "_resolved_action" if is_computed else "resolved_action", name)


def start_callback(callback: Any) -> None:
    if TAGS_TRUST:
        callback._init_callback_methods()
    callback.set_options()


def implements(callback: Any, method: str) -> bool:
    """Report whether a callback's method can do anything. Knowing that it cannot spares a copy of the result."""
    return hasattr(callback, method) and (not TAGS_TRUST or method in callback._implemented_callback_methods)


def result_for(callback: Any, host: Any, task: Any, fields: dict[str, Any]) -> Any:
    """Return a callback's own copy of a result."""
    from ansible.executor import task_result  # few runs need it

    keywords = {"name": task.name, "args": task.args, "ignore_errors": task.ignore_errors}
    fields = dict(fields)
    failure = fields.pop("exception", None)
    if not TAGS_TRUST:
        return task_result.TaskResult(host, task, fields, keywords).clean_copy()
    if failure:
        origin = failure["at"] and "Origin: " + failure["at"]
        cause = _messages.Event(msg=str(fields.get("msg")), formatted_source_context=origin, help_text=failure["hint"])
        fields["exception"] = _messages.ErrorSummary(event=cause)
    for name, summary in (("warnings", _messages.WarningSummary), ("deprecations", _messages.DeprecationSummary)):
        if isinstance(fields.get(name), list):
            texts = [note.get("msg") if isinstance(note, dict) else note for note in fields[name]]
            fields[name] = [summary(event=_messages.Event(msg=str(text))) for text in texts]
    callback._current_task_result = task_result._RawTaskResult(host, task, fields, keywords).as_callback_task_result()
    return callback._current_task_result
