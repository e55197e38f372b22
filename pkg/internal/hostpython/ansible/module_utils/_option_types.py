"""The types that an option may declare. Each converter raises TypeError or ValueError on a misfit."""

import json
import os
import shlex
from typing import Any, Callable, Dict, List


def to_str(value: Any) -> str:
    return "" if value is None else str(value)


def to_bool(value: Any) -> bool:
    word = value.strip().lower() if isinstance(value, str) else value
    if word in ("y", "yes", "on", "1", "true", "t", 1):
        return True
    if word in ("n", "no", "off", "0", "false", "f", 0):
        return False
    raise TypeError("{!r} is not a valid boolean".format(value))


def to_int(value: Any) -> int:
    if isinstance(value, int):
        return value
    import decimal  # slow to import, and seldom needed

    try:
        exact = decimal.Decimal(value)
        if exact == int(exact):
            return int(exact)
    except (ArithmeticError, TypeError, ValueError):
        pass
    raise TypeError("{!r} is not a whole number".format(value))


def to_list(value: Any) -> List[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, (str, int, float)):
        return list(str(value).split(","))
    raise TypeError("it is neither a list nor comma-separated text")


def to_dict(value: Any) -> Dict[Any, Any]:
    if isinstance(value, str) and value.startswith("{"):
        value = _parse_literal(value)
    elif isinstance(value, str) and "=" in value:
        words = shlex.shlex(value, posix=True)
        words.whitespace, words.whitespace_split, words.commenters, words.escapedquotes = " ,", True, "", "'\""
        value = dict(word.split("=", 1) for word in words)
    if not isinstance(value, dict):
        raise TypeError("it is not a dictionary, JSON or key=value text")
    return value


def _parse_literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        import ast

        try:
            return ast.literal_eval(text)
        except SyntaxError:
            return None


def to_path(value: Any) -> str:
    return os.path.expanduser(os.path.expandvars(to_str(value)))


def to_json(value: Any) -> str:
    if isinstance(value, (list, dict)):
        return json.dumps(value)
    if isinstance(value, str):
        return value.strip()
    raise TypeError("it is not text, a list or a dictionary")


CONVERTERS: Dict[str, Callable[[Any], Any]] = {
    "bool": to_bool,
    "dict": to_dict,
    "float": float,
    "int": to_int,
    "json": to_json,
    "jsonarg": to_json,
    "list": to_list,
    "path": to_path,
    "raw": lambda value: value,
    "str": to_str,
}
