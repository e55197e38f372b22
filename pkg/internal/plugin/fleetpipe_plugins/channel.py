"""One socket to Go. Each line is a JSON object:

    {"ask": NAME, "with": ARGUMENTS}    answered by {"value": VALUE} or {"error": ERROR}
    {"tell": NAME, "with": ARGUMENTS}   not answered

The socket is a stack: while either side waits for an answer, it serves the other's requests.
"""

from __future__ import annotations

import importlib
import json
import os
import socket
import threading
import traceback
from collections.abc import Callable
from typing import Any

import ansible
from ansible.errors import AnsibleConnectionFailure, AnsibleError

from .values import Codec

Handler = Callable[..., Any]


class Channel:
    """The server's socket, or after a fork the worker's. Plugins' threads may use it too."""

    def __init__(self, connection: socket.socket) -> None:
        self.codec = Codec()
        # What handlers keep between requests, under their module's name.
        self.state: dict[str, Any] = {}
        self._handlers: dict[str, Handler] = {}
        self.attach(connection)

    def attach(self, connection: socket.socket) -> None:
        self._socket, self._lines = connection, connection.makefile("rb")
        self._asking, self._sending = threading.RLock(), threading.Lock()

    def close(self) -> None:
        # Not through the file object, whose lock another thread may have held at a fork.
        if self._socket.fileno() >= 0:
            os.close(self._socket.detach())

    def serve(self) -> None:
        """Answer requests until Go closes the socket."""
        try:
            while True:
                self._answer(self._receive())
        except (EOFError, ConnectionError):
            return

    def ask(self, request: str, **arguments: Any) -> Any:
        """Return Go's answer to a request, or raise its error as Ansible's."""
        with self._asking:
            self._send({"ask": request, "with": arguments})
            message = self._receive()
            while "ask" in message:
                self._answer(message)
                message = self._receive()
        if "value" in message:
            return message["value"]
        error = message["error"]
        raise (AnsibleConnectionFailure if error["unreachable"] else AnsibleError)(error["message"])

    def tell(self, event: str, **arguments: Any) -> None:
        self._send({"tell": event, "with": arguments})

    def _receive(self) -> Any:
        line = self._lines.readline()
        if not line:
            raise EOFError("fleetpipe has closed the socket")
        return self.codec.read(line)

    def _send(self, message: dict[str, Any]) -> None:
        line = json.dumps(self.codec.values(message).tree, separators=(",", ":")).encode() + b"\n"
        with self._sending:
            self._socket.sendall(line)

    def _answer(self, request: dict[str, Any]) -> None:
        try:
            self._send({"value": self._handler(request["ask"])(self, **request["with"])})
        except BaseException as error:  # sys.exit() in a plugin is that plugin's failure too
            self._send({"error": describe(error)})

    def _handler(self, name: str) -> Handler:
        if name not in self._handlers:
            module, _, function = name.rpartition(".")
            self._handlers[name] = getattr(importlib.import_module("." + module, __package__), function)
        return self._handlers[name]


def describe(error: BaseException) -> dict[str, Any]:
    """Return an exception as Go's Error has it."""
    message = f"it called exit({error.code!r})" if isinstance(error, SystemExit) else str(error)
    file, line = _place_of(error)
    return {
        "message": message or type(error).__name__,
        "type": "" if isinstance(error, AnsibleError) else type(error).__name__,
        "unreachable": isinstance(error, AnsibleConnectionFailure),
        "file": file,
        "line": line,
    }


def _place_of(error: BaseException) -> tuple[str, int]:
    """Return the last line that ran in the first file on the way that is neither ours nor ansible-core's."""
    if isinstance(error, SyntaxError) and error.filename and os.path.isabs(error.filename):
        return error.filename, error.lineno or 0
    libraries = (os.path.dirname(ansible.__file__) + os.sep, os.path.dirname(os.__file__) + os.sep)
    place = ("", 0)
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        is_plugin = "/ansible_collections/" in file or os.path.isabs(file) and not file.startswith(libraries)
        if file == place[0] or is_plugin and not place[0]:
            place = (file, line)
    return place
