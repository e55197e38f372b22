"""The process that imports Ansible once, and then only forks workers and ends them. It runs no plugin."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import importlib
import os
import signal
import socket

from . import runtime
from .channel import Channel


class Workers:
    """The server's children. Each is reaped only when it is ended, so its id cannot pass to another process."""

    def __init__(self, sockets: socket.socket) -> None:
        self.sockets = sockets
        self.pids: set[int] = set()


def serve(control: socket.socket, sockets: socket.socket) -> None:
    """Serve until the control socket closes, as it does however Go ends, and then end every worker."""
    faulthandler.enable()
    channel = Channel(control)
    workers = channel.state[__name__] = Workers(sockets)
    try:
        runtime.prepare(channel)
        with contextlib.suppress(ConnectionError):
            control.sendall(b'{"value":null}\n')
            channel.serve()
    finally:
        for pid in list(workers.pids):
            end(channel, pid)
        runtime.remove_temporary_files()


def fork(channel: Channel, modules: list[str]) -> int:
    """Start a worker on the socket that Go has just sent, with some of our modules imported."""
    workers: Workers = channel.state[__name__]
    _, descriptors, _, _ = socket.recv_fds(workers.sockets, 1, 1)
    with socket.socket(fileno=descriptors[0]) as connection:
        for module in modules:
            importlib.import_module("." + module, __package__)
        gc.freeze()  # so that the worker's collector leaves the shared pages alone
        gc.enable()
        pid = os.fork()
        if pid == 0:
            try:
                workers.sockets.close()
                _work(channel, connection)
            finally:
                os._exit(0)
    workers.pids.add(pid)
    return pid


def _work(channel: Channel, connection: socket.socket) -> None:
    # In a session of its own, a worker can be ended with all that it started.
    os.setsid()
    connection.set_inheritable(False)
    channel.close()
    channel.attach(connection)
    # Go learns of a crash from the end of the socket, which a plugin's own fork must not hold open.
    os.register_at_fork(after_in_child=channel.close)
    channel.serve()


def end(channel: Channel, pid: int) -> int:
    """Kill a worker and what it started. Return its exit status, or minus the signal that ended it."""
    channel.state[__name__].pids.remove(pid)
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
