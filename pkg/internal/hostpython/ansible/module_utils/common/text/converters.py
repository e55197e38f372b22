"""Conversions between text and bytes that never lose a byte."""

from typing import Any, Optional


def _handler(errors: Optional[str]) -> str:
    return "surrogateescape" if errors is None or errors.startswith("surrogate_") else errors


def _other(value: Any, nonstring: str) -> str:
    if nonstring == "strict":
        raise TypeError("want text or bytes, found " + type(value).__name__)
    return "" if nonstring == "empty" else str(value)


def to_text(obj: Any, encoding: str = "utf-8", errors: Optional[str] = None, nonstring: str = "simplerepr") -> Any:
    if isinstance(obj, bytes):
        return obj.decode(encoding, _handler(errors))
    return obj if isinstance(obj, str) or nonstring == "passthru" else _other(obj, nonstring)


def to_bytes(obj: Any, encoding: str = "utf-8", errors: Optional[str] = None, nonstring: str = "simplerepr") -> Any:
    text = obj if isinstance(obj, bytes) else to_text(obj, nonstring=nonstring)
    return text.encode(encoding, _handler(errors)) if isinstance(text, str) else text


to_native = to_text
