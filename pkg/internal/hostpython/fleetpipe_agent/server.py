"""The agent's loop: take jobs from the controller, fork, and pass on what the forks say."""

import gc
import os
import select
import sys

from . import wire
from .bytecode import Bytecode
from .checkpoint import forks_can_be_reused
from .child import Child, Job
from .library import INERT_PACKAGES, Bundle, Library
from .watch import Watch, changed_since_connecting
from .wire import CHUNK_SIZE, DIGEST_SIZE, Inbox, frame, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Dict, Optional, Set
else:
    import _signal as signal

# A pipe holds no more than this, so whatever follows was written after the task's end.
MAX_PIPE_CHUNKS = 17

# A job's request follows its bundle's digest and the connection's age.
JOB_START = DIGEST_SIZE + 4


def warm_type_checks() -> None:
    """Fill the caches behind isinstance(x, Mapping) and the like, which cost each fork dozens of copied pages."""
    from collections import abc

    for base in abc.Mapping, abc.MutableMapping, abc.Sequence, abc.MutableSequence, abc.Set, abc.MutableSet:
        for kind in str, bytes, int, float, bool, type(None), list, tuple, dict, set:
            issubclass(kind, base)


class Server:
    def __init__(self, inbox: Inbox, outlet: int, stderr: int, bytecode: Bytecode, watch: Watch, in_text: bool) -> None:
        self._inbox = inbox
        self._outlet = outlet
        self._in_text = in_text
        self._outbox = bytearray()
        self._connected = True
        self._library = Library(bytecode)
        self._bundles: "Dict[bytes, Bundle]" = {}
        self._children: "Dict[int, Child]" = {}
        self._idle: "Optional[Child]" = None  # a fork that waits for another tidy job
        self._dismissed: "Set[int]" = set()  # idle forks that were told to exit, and are not yet reaped
        self._watch = watch
        self._is_new = True
        self._wakeup, alarm = os.pipe()
        self._descriptors = [inbox.fd, outlet, stderr, self._wakeup, alarm]
        if bytecode.pack is not None:
            self._descriptors.append(bytecode.pack)
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm)
        for number in signal.SIGCHLD, signal.SIGHUP:
            signal.signal(number, lambda *_: None)
        sys.meta_path.insert(0, self._library)

    def serve(self) -> None:
        """Work until the controller is gone and the last task has ended."""
        self._handle_frames()
        while self._connected or self._children:
            owners = {fd: child for child in self._children.values() for fd in child.watched}
            watched = [*owners, self._wakeup, self._inbox.fd] if self._connected else [*owners, self._wakeup]
            ready = select.select(watched, [], [])[0]
            for fd in ready:
                if fd in owners and not self._read_child(owners[fd], fd):
                    owners[fd].watched.remove(fd)
            for child in list(self._children.values()):
                if child.status is not None:
                    self._finish(child, wire.EXIT, child.status)
                    self._keep_idle(child)
            if self._wakeup in ready:
                os.read(self._wakeup, CHUNK_SIZE)
                self._reap()
            if self._inbox.fd in ready:
                if self._inbox.fill():
                    self._handle_frames()
                else:
                    self._disconnect()
        self._keep_idle(None)
        for pid in self._dismissed:  # so that no process of this user is left when the controller sees us exit
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def _disconnect(self) -> None:
        self._connected = False
        for child in self._children.values():
            child.send_frame(wire.END, b"the controller is gone")

    def _handle_frames(self) -> None:
        for kind, number, body in iter(self._inbox.take, None):
            child = self._children.get(number)
            if kind == wire.SOURCE:
                self._library.deflated[body[:DIGEST_SIZE]] = body[DIGEST_SIZE:]
            elif kind == wire.BUNDLE:
                self._add_bundle(body[:DIGEST_SIZE], body[DIGEST_SIZE:])
            elif kind in (wire.JOB, wire.TIDY_JOB):
                bundle, age = self._bundles[body[:DIGEST_SIZE]], int.from_bytes(body[DIGEST_SIZE:JOB_START], "big")
                is_tidy = kind == wire.TIDY_JOB and forks_can_be_reused()
                self._start(Job(number, bundle, body[JOB_START:], is_tidy), age)
            elif kind == wire.CHECK:
                is_stale = changed_since_connecting(int.from_bytes(body, "big"))
                self._send(wire.STALE_CONNECTION if is_stale else wire.STALE, number, flush=True)
            elif kind == wire.QUIT:
                self._disconnect()
            elif child and kind == wire.KILL:
                child.kill()
            elif child:
                child.send_frame(kind, body)

    def _add_bundle(self, digest: bytes, manifest: bytes) -> None:
        preload, *entries = manifest.decode().split("\0")
        files = {entry[2 * DIGEST_SIZE :]: bytes.fromhex(entry[: 2 * DIGEST_SIZE]) for entry in entries}
        self._bundles[digest] = Bundle(files, preload.split())
        self._library.prepare(self._bundles[digest])

    def _start(self, job: Job, connection_age: int) -> None:
        if connection_age and changed_since_connecting(connection_age):
            self._send(wire.STALE_CONNECTION, job.number, flush=True)
            return
        if self._is_new:  # it takes one job whatever has changed, so that a busy host makes progress
            self._is_new = False
            __import__("json")  # every task reads its request with it
            warm_type_checks()
        elif self._watch.has_changed():
            self._send(wire.STALE, job.number, flush=True)
            return
        if job.is_tidy and self._idle:
            self._idle.resume(job, self._library)
            self._children[job.number], self._idle = self._idle, None
        else:
            self._fork(job)

    def _fork(self, job: Job) -> None:
        if not job.is_tidy:
            self._library.postponer.catch_up()
        self._library.prepare(job.bundle)
        self._watch.add_packages(job.bundle.imported.intersection(INERT_PACKAGES))
        self._library.bytecode.save()
        sys.stdout.flush()  # or each fork would repeat what an import printed
        if hasattr(gc, "freeze"):
            gc.freeze()
        others = [*self._children.values(), self._idle]
        foreign = self._descriptors + [fd for child in others if child for fd in child.descriptors()]
        try:
            self._children[job.number] = Child(job, self._library, foreign)
        except OSError as error:
            self._send(wire.BUSY, job.number, str(error).encode(), flush=True)

    def _read_child(self, child: Child, fd: int) -> bool:
        """Handle what a child wrote to one of its pipes, and report whether there was anything."""
        if fd in child.outputs:
            data = os.read(fd, CHUNK_SIZE)
            if data:
                self._send(child.outputs[fd], child.job.number, data)
            return bool(data)
        is_open = child.inbox.fill()
        for kind, _, body in iter(child.inbox.take, None):
            if kind == wire.COMPILED:
                self._library.bytecode.add(body[:DIGEST_SIZE], body[DIGEST_SIZE:])
            elif kind == wire.IMPORTED:
                child.job.bundle.note_imports(body.decode().split())
            elif kind == wire.TMPDIR:
                child.tmpdir = os.fsdecode(body)
            elif kind == wire.DONE:
                child.status = body[0] if child.job.is_tidy else None
            else:
                self._send(kind, child.job.number, body, flush=True)
        return is_open

    def _reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if pid == 0:
                return
            if self._idle and self._idle.pid == pid:
                self._keep_idle(None)
            self._dismissed.discard(pid)
            for child in list(self._children.values()):
                if child.pid == pid:
                    if os.WIFEXITED(status):
                        self._finish(child, wire.EXIT, os.WEXITSTATUS(status))
                    else:
                        self._finish(child, wire.SIGNALLED, os.WTERMSIG(status))
                    child.close()

    def _keep_idle(self, child: "Optional[Child]") -> None:
        if self._idle:
            self._idle.close()
            self._dismissed.add(self._idle.pid)
        self._idle = child

    def _finish(self, child: Child, ending: int, status: int) -> None:
        """Report a task's end without waiting for its pipes to close, since a daemon may hold them."""
        for fd in list(child.watched):
            try:
                if not all(self._read_child(child, fd) for _ in range(MAX_PIPE_CHUNKS)):
                    child.watched.remove(fd)
            except BlockingIOError:
                continue
        del self._children[child.job.number]
        child.remove_tmpdir()
        self._library.bytecode.save()
        self._send(ending, child.job.number, bytes([status]), flush=True)

    def _send(self, kind: int, number: int, body: bytes = b"", flush: bool = False) -> None:
        self._outbox += frame(kind, number, body)
        if flush or len(self._outbox) >= CHUNK_SIZE:
            try:
                write_all(self._outlet, self._outbox.hex().encode() + b"\n" if self._in_text else bytes(self._outbox))
            except OSError:  # the controller is gone, as the inbox will say
                pass
            self._outbox.clear()


def main(bytecode: Bytecode, python: str, in_text: bool) -> None:
    received = sys.stdin.buffer.read1(1 << 20)  # type: ignore[union-attr]
    inlet, outlet, stderr = os.dup(0), os.dup(1), os.dup(2)
    null = os.open(os.devnull, os.O_RDWR)
    for fd in 0, 1, 2:
        os.dup2(null, fd)
    os.close(null)
    try:
        Server(Inbox(inlet, received), outlet, stderr, bytecode, Watch(python), in_text).serve()
    except Exception:
        import traceback

        write_all(stderr, traceback.format_exc().encode(errors="replace"))
        os._exit(1)
    os._exit(0)
