"""Pass on what the command module's process prints while it runs, and give the module only the end of it."""

import os
import select
import threading
from typing import IO, TYPE_CHECKING, Any, Callable, Dict, Tuple

if TYPE_CHECKING:
    from .launch import Task

PIECE_SIZE = 1 << 15
# Seconds of silence after the process has ended. A daemon that inherited its pipes never closes them.
TRAILING_SILENCE = 1


def ended_pipe() -> IO[bytes]:
    """Return a pipe with nothing in it. The module could not wait for /dev/null, which epoll refuses."""
    outlet, inlet = os.pipe()
    os.close(inlet)
    return open(outlet, "rb", buffering=0)


class Relay:
    """Reads a process's pipes in the module's place. It is a thread, since the module may be writing to stdin."""

    def __init__(self, task: "Task", limit: int) -> None:
        self._task, self._limit = task, limit
        self._kept = {1: bytearray(), 2: bytearray()}
        self._has_ended = False
        self._pipes: Dict[Any, int] = {}
        self._thread = threading.Thread(target=self._pump, daemon=True)

    def start(self, process: Any) -> None:
        self._pipes = {process.stdout: 1, process.stderr: 2}
        process.stdout, process.stderr = ended_pipe(), ended_pipe()
        self._thread.start()

    def _pump(self) -> None:
        while self._pipes and self._task.is_heard():
            had_ended = self._has_ended
            ready = select.select(list(self._pipes), [], [], TRAILING_SILENCE)[0]
            if had_ended and not ready:
                break
            for pipe in ready:
                data, stream = os.read(pipe.fileno(), PIECE_SIZE), self._pipes[pipe]
                if not data:
                    del self._pipes[pipe]
                    continue
                self._kept[stream] += data
                del self._kept[stream][: -self._limit - 1]
                self._task.show(stream, data)
        for pipe in self._pipes:  # a command that goes on printing gets SIGPIPE, as under ssh
            pipe.close()

    def finish(self) -> Tuple[bytes, bytes]:
        """Return stdout and stderr, or the last whole lines of one that went past the limit."""
        self._has_ended = True
        self._thread.join()
        for kept in self._kept.values():
            if len(kept) > self._limit:
                del kept[: kept.find(b"\n", 1, -1) + 1 or 1]
        return bytes(self._kept[1]), bytes(self._kept[2])


def relaying(run_command: Callable[..., Any], task: "Task", limit: int) -> Callable[..., Any]:
    """Return a run_command whose output goes through a Relay."""

    def run(module: Any, *args: Any, **options: Any) -> Tuple[Any, ...]:
        relay = Relay(task, limit)
        status, nothing, _ = run_command(module, *args, before_communicate_callback=relay.start, **options)
        output = relay.finish()
        if isinstance(nothing, str):
            return (status, *(data.decode("utf-8", "surrogateescape") for data in output))
        return (status, *output)

    return run
