"""Frames: a kind byte, a task number and a length (32 bits each, big-endian), then the body.

wire.go, in the Go package agent, says what each kind means.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Optional, Tuple

HEADER_SIZE = 9
CHUNK_SIZE = 1 << 16
DIGEST_SIZE = 32

SOURCE, BUNDLE, JOB, TIDY_JOB, CHECK, KILL, VERDICT, QUIT = b"SBJRCKVQ"
STDOUT, STDERR, EXIT, SIGNALLED, STALE, STALE_CONNECTION, BUSY, WANT, OFFER = b"12XZTLYWO"
PRINTED = b"P"[0]
DATA, END = b"DE"
# These go from a child to the agent, and no further.
COMPILED, IMPORTED, TMPDIR, DONE = b"citd"


def frame(kind: int, number: int, body: bytes = b"") -> bytes:
    return bytes([kind]) + number.to_bytes(4, "big") + len(body).to_bytes(4, "big") + body


def write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


class Inbox:
    """Cuts what arrives on a descriptor into frames."""

    def __init__(self, fd: int, received: bytes = b"") -> None:
        self.fd = fd
        self._buffer = bytearray(received)

    def fill(self) -> bool:
        """Read once, and report whether the other side is still there."""
        try:
            data = os.read(self.fd, CHUNK_SIZE)
        except OSError:  # a terminal that was hung up, or a non-blocking pipe that is empty
            return False
        self._buffer += data
        return bool(data)

    def take(self) -> "Optional[Tuple[int, int, bytes]]":
        """Return the next frame's kind, task number and body, if all of it has arrived."""
        buffer = self._buffer
        end = HEADER_SIZE + int.from_bytes(buffer[5:HEADER_SIZE], "big")
        if len(buffer) < end:
            return None
        taken = buffer[0], int.from_bytes(buffer[1:5], "big"), bytes(buffer[HEADER_SIZE:end])
        del buffer[:end]
        return taken

    def wait(self) -> "Tuple[int, bytes]":
        """Block until the next frame has arrived, and return its kind and body."""
        while True:
            taken = self.take()
            if taken:
                return taken[0], taken[2]
            if not self.fill():
                raise OSError("the controller is gone")
