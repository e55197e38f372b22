"""What a payload's entry point is given, and how a fork calls it."""

import _io
import _thread
import atexit
import gc
import os
import sys
import time

from .library import ROOT, Library
from .tmpdir import make_tmpdir, remove_tree
from .wire import CHUNK_SIZE, COMPILED, DATA, END, IMPORTED, OFFER, PRINTED, TMPDIR, WANT, Inbox, frame, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, Optional, Tuple

SPARE_BYTES = 1 << 16


def digest_of(claim: str) -> bytes:
    import hashlib

    return hashlib.sha256(b"claim\0" + claim.encode("utf-8", "surrogatepass")).digest()


class Task:
    """One job, as seen from the fork that runs it."""

    def __init__(self, request: bytes, library: Library, inbox: Inbox, outlet: int) -> None:
        import json

        text, _, blobs = request.partition(b"\n")
        self.request: "Dict[str, Any]" = json.loads(text.decode())
        self.job: "Dict[str, Any]" = self.request["job"]
        self._blobs = blobs
        self._library = library
        self._inbox = inbox
        self._outlet = outlet
        self._tmpdir = ""

    def send_frame(self, kind: int, body: bytes = b"") -> None:
        write_all(self._outlet, frame(kind, 0, body))

    def _receive(self) -> "Tuple[int, bytes]":
        """Return the controller's next message. An END with a text is an error."""
        kind, body = self._inbox.wait()
        if kind == END and body:
            raise OSError(body.decode())
        return kind, body

    def show(self, stream: int, data: bytes) -> None:
        """Tell the controller what a command has printed on descriptor 1 or 2."""
        for start in range(0, len(data), CHUNK_SIZE):
            self.send_frame(PRINTED, bytes([stream]) + data[start : start + CHUNK_SIZE])

    def is_heard(self) -> bool:
        """Report whether the controller is still there. Nothing but its end is sent to a task unasked."""
        import select

        return not select.select([self._inbox.fd], [], [], 0)[0]

    def tmpdir(self) -> str:
        """Return a private folder with room for the job's files. The agent removes it."""
        if not self._tmpdir:
            size = SPARE_BYTES + max([size for _, size in self.request["files"].values()], default=0)
            self._tmpdir = make_tmpdir(self.job["remote_tmp"], size, self.request["become"])
            if not self.job["keep_remote_files"]:
                self.send_frame(TMPDIR, os.fsencode(self._tmpdir))
        return self._tmpdir

    def remove_tmpdir(self) -> None:
        if self._tmpdir and not self.job["keep_remote_files"]:
            remove_tree(self._tmpdir)

    def remember(self, claim: str) -> None:
        """Note something that is true for ever. Later tasks may be told of it, in later runs too."""
        self._library.bytecode.add(digest_of(claim), b"")

    def remembers(self, claim: str) -> bool:
        return self._library.bytecode.get(digest_of(claim)) is not None

    def zip_path(self) -> str:
        """Return the path of a real zip of the payload."""
        import zipfile

        path = self.tmpdir() + "/.payload.zip"
        if not os.path.exists(path):
            with zipfile.ZipFile(path, "w") as archive:
                for name in self._library.files:
                    archive.writestr(zipfile.ZipInfo(name), self._library.get_data(ROOT + name))
        return path

    def data(self, name: str) -> "Optional[bytes]":
        """Return the content of one of the job's files, if it is small enough to have come along."""
        offset, size = self.request["files"][name]
        return None if offset is None else self._blobs[offset : offset + size]

    def file(self, name: str) -> str:
        """Return the path of one of the job's files, which is there whole or not at all."""
        data = self.data(name)
        path = os.path.join(self.tmpdir(), name)
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                chunks = self._fetch(name) if data is None else iter([data])
                try:
                    file.writelines(chunks)
                    file.flush()
                except OSError:
                    os.unlink(path)
                    for _ in chunks:  # the agent waits until they are taken
                        pass
                    raise
        return path

    def _fetch(self, name: str) -> "Iterator[bytes]":
        self.send_frame(WANT, name.encode("utf-8", "surrogateescape"))
        kind, body = self._receive()
        while kind == DATA:
            yield body
            kind, body = self._receive()

    def send(self, name: str, path: str) -> bool:
        """Stream a file to one of the job's downloads, and report whether that changed."""
        with open(path, "rb") as file:
            mode = os.fstat(file.fileno()).st_mode & 0o777
            self.send_frame(OFFER, mode.to_bytes(2, "big") + name.encode("utf-8", "surrogateescape"))
            for chunk in iter(lambda: file.read(CHUNK_SIZE), b""):
                self.send_frame(DATA, chunk)
        self.send_frame(END)
        return self._receive()[1] == b"changed"


def enter_environment(request: "Dict[str, Any]") -> None:
    """Give the fork the job's surroundings, and forget what the agent read from its own."""
    if request["dir"]:
        try:
            os.chdir(request["dir"])
            os.environ["PWD"] = request["dir"]
        except PermissionError:  # after become, when the folder would be of no use anyway
            pass
    os.environ.update(request["environment"])
    time.tzset()
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = None
    if "random" in sys.modules and not hasattr(os, "register_at_fork"):
        sys.modules["random"].seed()


def call_entry(task: Task) -> int:
    """Run the payload, and return the exit status that a Python of its own would have."""
    try:
        enter_environment(task.request)
        __import__(task.request["entry"])
        sys.modules[task.request["entry"]].main(task)
    except SystemExit as leaving:
        if isinstance(leaving.code, int) or leaving.code is None:
            return (leaving.code or 0) & 0xFF
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException:
        import traceback

        traceback.print_exc()
        return 1
    return 0


def run_exit_hooks() -> None:
    """Do the parts of Python's own shutdown that a module can rely on; the rest is slow."""
    if _thread._count() and "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    flush_streams()


def flush_streams() -> None:
    # The agent's objects are frozen, so these are only the task's own.
    streams = [thing for thing in gc.get_objects() if issubclass(type(thing), _io._IOBase)]
    for stream in [*streams, sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__]:
        try:
            stream.flush()
        except Exception:  # closed already, as a rule
            continue


def run_task(request: bytes, library: Library, inbox: Inbox, outlet: int) -> int:
    """Run a job in this fork, then pass on what later forks need not work out again."""
    pid, inherited, search_path = os.getpid(), len(sys.modules), list(sys.path)
    task = Task(request, library, inbox, outlet)
    gc.enable()
    status = call_entry(task)
    run_exit_hooks()
    if os.getpid() == pid:  # and not a fork that the module made
        try:
            while library.bytecode.fresh:
                digest = library.bytecode.fresh.pop(0)
                task.send_frame(COMPILED, digest + (library.bytecode.get(digest) or b""))
            if sys.path == search_path:  # or the same names might lead the agent to other files
                task.send_frame(IMPORTED, " ".join(list(sys.modules)[inherited:]).encode())
        except OSError:  # the agent was killed, or the module closed descriptors that were not its own
            task.remove_tmpdir()
    return status
