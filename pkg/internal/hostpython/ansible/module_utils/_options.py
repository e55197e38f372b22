"""Checks a module's arguments against its argument_spec."""

import re
from typing import Any, Dict, Iterator, List, Sequence, Set

from ansible.module_utils._option_types import CONVERTERS

Spec = Dict[str, Any]
Params = Dict[str, Any]

RULES = ("mutually_exclusive", "required_together", "required_one_of", "required_if", "required_by")
_OPTION_KEYS = ("type", "elements", "required", "default", "choices", "aliases", "no_log", "fallback", "options")
_HARMLESS_KEYS = ("description", "context", "version_added")


class Invalid(Exception):
    """The arguments don't fit the spec."""


class Lacking(AttributeError):
    """The module uses a part of Ansible that this runtime does not have."""

    def __init__(self, what: str) -> None:
        super().__init__("fleetpipe's built-in runtime lacks {}; install ansible-core on the controller".format(what))


class AnsibleFallbackNotFound(Exception):
    """A fallback has no value to offer."""


class Checker:
    """Converts arguments in place, and collects warnings and the values that no_log hides."""

    def __init__(self, module_name: str) -> None:
        self.module_name = module_name
        self.secrets: Set[str] = set()
        self.warnings: List[str] = []

    def check(self, params: Params, spec: Dict[str, Spec], rules: Spec) -> None:
        for name, option in spec.items():
            _fall_back(params, name, option)
        for name, option in spec.items():
            self._gather(params, name, option)
        for names in rules.get("mutually_exclusive") or ():
            if len(params.keys() & set(names)) > 1:
                raise Invalid("parameters are mutually exclusive: " + "|".join(names))
        for name, option in spec.items():
            if option.get("default") is not None:
                params.setdefault(name, option["default"])
        missing = sorted(name for name, option in spec.items() if option.get("required") and name not in params)
        if missing:
            raise Invalid("missing required arguments: " + ", ".join(missing))
        for name, option in spec.items():
            if params.get(name) is not None or option.get("required") or option.get("default") is not None:
                params[name] = self._convert(name, params[name], option)
        _check_companions(params, rules)
        self._refuse_unknown(params, spec)
        for name in spec:
            params.setdefault(name, None)

    def _gather(self, params: Params, name: str, option: Spec) -> None:
        """Find an option's value under its aliases."""
        for key in option:
            if key not in _OPTION_KEYS + _HARMLESS_KEYS + RULES:
                raise Lacking("{!r} in an argument_spec".format(key))
        for alias in option.get("aliases") or ():
            if alias in params:
                if name in params:
                    self.warnings.append("Both option {} and its alias {} are set.".format(name, alias))
                params[name] = params[alias]
        self._note_secrets(params.get(name, option.get("default")), option)
        if option.get("no_log") is None and re.search(r"(?i)(^|[-_ ])pass([-_ ]?(word|phrase|wo?r?d))?($|[-_ ])", name):
            self.warnings.append("Module did not set no_log for " + name)

    def _note_secrets(self, value: Any, option: Spec) -> None:
        """Runs before any check, since a failed check may quote a nested secret."""
        if option.get("no_log"):
            self.secrets.update(_texts_in(value))
        for inner in value if isinstance(value, list) else [value]:
            for name, nested in (option.get("options") or {}).items() if isinstance(inner, dict) else ():
                for spelling in [name, *(nested.get("aliases") or ())]:
                    self._note_secrets(inner.get(spelling), nested)

    def _convert(self, name: str, value: Any, option: Spec) -> Any:
        value = _as_type("argument '{}'".format(name), value, option.get("type") or "str")
        if option.get("elements"):
            value = [_as_type("Elements value for option '{}'".format(name), v, option["elements"]) for v in value]
        self._note_secrets(value, option)
        if option.get("choices") is not None:
            value = _chosen(name, value, list(option["choices"]))
        if option.get("options"):
            for inner in value if isinstance(value, list) else [value]:
                self.check(inner, option["options"], option)
        return value

    def _refuse_unknown(self, params: Params, spec: Dict[str, Spec]) -> None:
        known = set(spec).union(*(option.get("aliases") or () for option in spec.values()))
        if params.keys() - known:
            raise Invalid(
                "Unsupported parameters for ({}) module: {}. Supported parameters include: {}.".format(
                    self.module_name, ", ".join(sorted(params.keys() - known)), ", ".join(sorted(spec))
                )
            )


def _fall_back(params: Params, name: str, option: Spec) -> None:
    if name not in params and option.get("fallback"):
        find, *arguments = option["fallback"]
        try:
            params[name] = find(*(arguments[0] if arguments else ()))
        except AnsibleFallbackNotFound:
            pass


def _as_type(what: str, value: Any, wanted: Any) -> Any:
    convert = wanted if callable(wanted) else CONVERTERS.get(wanted)
    if convert is None:
        raise Lacking("the option type {!r}".format(wanted))
    try:
        return convert(value)
    except (TypeError, ValueError) as error:
        raise Invalid(
            "{} is of type {} and we were unable to convert to {}: {}".format(what, type(value).__name__, wanted, error)
        ) from None


def _chosen(name: str, value: Any, choices: List[Any]) -> Any:
    listed = ", ".join(map(str, choices))
    if isinstance(value, list):
        misfits = ", ".join(str(item) for item in value if item not in choices)
        if misfits:
            raise Invalid("value of {} must be one or more of: {}. Got no match for: {}".format(name, listed, misfits))
        return value
    # YAML turns a bare yes or off into a boolean, which then arrives here as text.
    spellings = {"True": ("y", "yes", "on", "1", "true", "t"), "False": ("n", "no", "off", "0", "false", "f")}
    meant = [value] if value in choices else [word for word in spellings.get(str(value), ()) if word in choices]
    if len(meant) != 1:
        raise Invalid("value of {} must be one of: {}, got: {}".format(name, listed, value))
    return meant[0]


def _check_companions(params: Params, rules: Spec) -> None:
    def absent(names: Sequence[str]) -> List[str]:
        return [name for name in names if name not in params]

    for names in rules.get("required_together") or ():
        if 0 < len(absent(names)) < len(names):
            raise Invalid("parameters are required together: " + ", ".join(names))
    for names in rules.get("required_one_of") or ():
        if len(absent(names)) == len(names):
            raise Invalid("one of the following is required: " + ", ".join(names))
    for key, trigger, names, *one_will_do in rules.get("required_if") or ():
        missing, mode = absent(names), "any" if any(one_will_do) else "all"
        if key in params and params[key] == trigger and missing and (mode == "all" or len(missing) == len(names)):
            raise Invalid(
                "{} is {} but {} of the following are missing: {}".format(key, trigger, mode, ", ".join(missing))
            )
    for key, needed in (rules.get("required_by") or {}).items():
        missing = [name for name in ([needed] if isinstance(needed, str) else needed) if params.get(name) is None]
        if params.get(key) is not None and missing:
            raise Invalid("missing parameter(s) required by '{}': {}".format(key, ", ".join(missing)))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif value and not isinstance(value, bool):
        yield str(value)
