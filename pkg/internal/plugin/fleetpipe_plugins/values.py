"""Values on the wire.

A JSON string is always data. What JSON lacks is an object {"$": [tag, content]}; a real dict of that shape goes
as the tag "pairs", so no data can pass for a tag.
"""

from __future__ import annotations

import base64
import contextlib
import datetime
import itertools
import json
import pickle
from collections.abc import Callable, Iterator, Mapping, MappingView, Sequence, Set
from typing import Any

import jinja2
from ansible.plugins.loader import filter_loader, lookup_loader, test_loader

from . import release

MAX_ITEMS = 10_000_000
PLAIN_TYPES = frozenset({type(None), bool, int, float})


class Cause(str):
    """Why a value from Go failed. Go finds its own error again by the handle."""

    handle: int


class Encoded:
    """A value that is already in the form of the wire."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree


def tagged(tag: str, content: Any) -> dict[str, Any]:
    return {"$": [tag, content]}


class Codec:
    """Reads and writes values. A module may add tags to `readers`, and types to `writers`."""

    def __init__(self) -> None:
        self.readers: dict[str, Callable[[Any], Any]] = {
            "bytes": base64.b64decode,
            "date": datetime.date.fromisoformat,
            "datetime": datetime.datetime.fromisoformat,
            "failed": _read_failure,
            "object": _read_object,
            "omit": lambda _: release.OMIT,
            "pairs": dict,
            "sealed": release.sealed,
            "template": release.template,
            "timedelta": lambda microseconds: datetime.timedelta(microseconds=microseconds),
            "tuple": tuple,
            "written": release.written,
        }
        # A writer returns None to leave a value to the usual rules.
        self.writers: dict[type, Callable[[Any], dict[str, Any] | None]] = {}
        self._decoder = json.JSONDecoder(object_hook=self._untag)

    def read(self, line: bytes) -> Any:
        return release.data(self._decoder.decode(line.decode()))

    def _untag(self, fields: dict[str, Any]) -> Any:
        if len(fields) != 1 or "$" not in fields:
            return fields
        tag, content = fields["$"]
        return self.readers[tag](content)

    def values(self, value: Any) -> Encoded:
        """Encode finished values: all text is data, and inline vault values are opened."""
        return Encoded(self._encode(value, None))

    def definitions(self, value: Any, is_template: Callable[[str], bool] = release.is_template) -> Encoded:
        """Encode variables that Go will render: trusted text stays a template, and vault values stay sealed."""
        return Encoded(self._encode(value, is_template))

    def _encode(self, value: Any, is_template: Callable[[str], bool] | None) -> Any:
        kind = type(value)
        if kind in PLAIN_TYPES:
            return value
        if isinstance(value, jinja2.Undefined):
            return _write_failure(value)
        if value is release.OMIT or isinstance(value, str) and value == release.OMIT:
            return tagged("omit", None)
        if isinstance(value, str):
            return tagged("template", value) if is_template and is_template(value) else value
        if isinstance(value, Encoded):
            return value.tree
        written = self.writers[kind](value) if kind in self.writers else None
        if written:
            return written
        if isinstance(value, Mapping):
            return self._encode_mapping(value, is_template)
        envelope = None if kind is list else release.envelope_of(value)
        if envelope:
            return tagged("sealed", envelope) if is_template else str(value)
        if isinstance(value, (Sequence, Set, Iterator, MappingView)) and not isinstance(value, (bytes, bytearray)):
            fields = getattr(value, "_fields", None)  # of a named tuple
            items = [self._encode(item, None if fields else is_template) for item in listed(value)]
            if fields:
                return _write_object(value, tuple=tagged("tuple", items), fields=dict(zip(fields, items)))
            return tagged("tuple", items) if isinstance(value, tuple) else items
        return _write_scalar(value)

    def _encode_mapping(self, mapping: Mapping[Any, Any], is_template: Callable[[str], bool] | None) -> Any:
        if all(isinstance(key, str) for key in mapping) and (len(mapping) != 1 or "$" not in mapping):
            return {key: self._encode(item, is_template) for key, item in mapping.items()}
        pairs = [[self._encode(key, None), self._encode(item, is_template)] for key, item in mapping.items()]
        return tagged("pairs", pairs)


def listed(items: Any) -> list[Any]:
    """Return list(items), but refuse a generator that does not end."""
    found = list(itertools.islice(items, MAX_ITEMS + 1))
    if len(found) > MAX_ITEMS:
        raise ValueError(f"the result has more than the limit of {MAX_ITEMS} items")
    return found


def _write_scalar(value: Any) -> Any:
    if isinstance(value, (int, float)):  # a subclass, which the JSON encoder writes as its number
        return value
    if isinstance(value, (bytes, bytearray)):
        return tagged("bytes", base64.b64encode(value).decode())
    if isinstance(value, datetime.datetime):
        return tagged("datetime", value.isoformat())
    if isinstance(value, datetime.date):
        return tagged("date", value.isoformat())
    if isinstance(value, datetime.timedelta):
        return tagged("timedelta", value // datetime.timedelta(microseconds=1))
    return _write_object(value)


def _write_object(value: Any, **parts: Any) -> Any:
    """Describe what is not data. It travels pickled, since another worker may be the next to need it."""
    fields = {"type": type(value).__name__, "str": str(value), "repr": repr(value), "bool": bool(value), **parts}
    with contextlib.suppress(Exception):  # then only its text and truth can be used
        fields["state"] = base64.b64encode(pickle.dumps(value)).decode()
    return tagged("object", fields)


def _read_object(state: str) -> Any:
    """Unpickle what _write_object pickled. No data can come with this tag."""
    pickled = base64.b64decode(state)
    with contextlib.suppress(Exception):
        return pickle.loads(pickled)
    try:
        for loader in (filter_loader, test_loader, lookup_loader):
            list(loader.all())  # its class may be in a plugin directory's file that this worker has not loaded
        return pickle.loads(pickled)
    except Exception as error:
        return release.marker(f"a plugin's object cannot be unpickled: {error}", False)


def _read_failure(content: list[Any]) -> Any:
    handle, message, missing = content
    cause = Cause(message)
    cause.handle = handle
    return release.marker(cause, missing)


def _write_failure(marker: jinja2.Undefined) -> dict[str, Any]:
    cause = release.cause_of(marker)
    if isinstance(cause, Cause):
        return tagged("handle", cause.handle)
    failure = release.failure_of(marker)
    return tagged("error", str(failure)) if failure else tagged("undefined", cause)
