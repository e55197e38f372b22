"""The agent's side of a running task."""

import marshal
import os
import sys

from .checkpoint import Checkpoint
from .fork import run_one_task, run_tidy_tasks
from .library import Bundle, Library
from .tmpdir import remove_tree
from .wire import STDERR, STDOUT, TIDY_JOB, Inbox, frame, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import List, Optional
else:
    import _signal as signal

# select() cannot watch higher descriptors.
MAX_DESCRIPTOR = 1000


def open_pipes(count: int) -> "List[int]":
    ends: "List[int]" = []
    try:
        for _ in range(count):
            ends += os.pipe()
        if max(ends) > MAX_DESCRIPTOR:
            raise OSError("too many tasks at once")
    except OSError:
        close_all(ends)
        raise
    return ends


def close_all(fds: "List[int]") -> None:
    for fd in fds:
        os.close(fd)


def restore_signals() -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def discard_forever(fd: int) -> None:
    """Leave a reader on a pipe that a daemon inherited, so that writing to it never kills the daemon."""
    try:
        if os.fork() == 0:
            try:
                os.setsid()
                os.chdir("/")
                os.set_blocking(fd, True)
                os.dup2(fd, 0)
                os.execvpe("cat", ["cat"], {"PATH": os.environ.get("PATH", "") + ":/bin:/usr/bin"})
            finally:
                os._exit(1)
    except OSError:
        pass


class Job:
    def __init__(self, number: int, bundle: Bundle, request: bytes, is_tidy: bool) -> None:
        self.number = number
        self.bundle = bundle
        self.request = request
        self.is_tidy = is_tidy


class Child:
    """A fork in a session of its own, with pipes for its output and for messages both ways."""

    def __init__(self, job: Job, library: Library, foreign: "List[int]") -> None:
        checkpoint = Checkpoint(library) if job.is_tidy else None  # before the fork, where it copies no pages
        ends = open_pipes(4)
        stdout, its_stdout, stderr, its_stderr, inlet, its_outlet, its_inlet, outlet = ends
        try:
            self.pid = os.fork()
        except OSError:
            close_all(ends)
            raise
        if self.pid == 0:
            status = 1
            try:
                os.setsid()
                restore_signals()
                os.dup2(its_stdout, 1)
                os.dup2(its_stderr, 2)
                close_all([stdout, its_stdout, stderr, its_stderr, inlet, outlet, *foreign])
                if checkpoint:
                    status = run_tidy_tasks(job.request, library, Inbox(its_inlet), its_outlet, checkpoint)
                else:
                    status = run_one_task(job.request, library, Inbox(its_inlet), its_outlet)
            except BaseException as error:
                sys.excepthook(type(error), error, error.__traceback__)
            finally:
                os._exit(status)
        close_all([its_stdout, its_stderr, its_inlet, its_outlet])
        for fd in stdout, stderr, inlet:
            os.set_blocking(fd, False)
        self.job = job
        self.status: "Optional[int]" = None  # of a job that is done while the fork lives on
        self._sources = set(library.deflated)
        self.outputs = {stdout: STDOUT, stderr: STDERR}
        self.inbox = Inbox(inlet)
        self.outlet = outlet
        self.watched = [stdout, stderr, inlet]
        self.tmpdir = ""

    def resume(self, job: Job, library: Library) -> None:
        """Give an idle fork its next job, with the sources that have arrived since it was made."""
        sources = {digest: library.deflated[digest] for digest in set(job.bundle.files.values()) - self._sources}
        self._sources.update(sources)
        self.job, self.status = job, None
        self.watched = [*self.outputs, self.inbox.fd]
        self.send_frame(TIDY_JOB, marshal.dumps((job.request, job.bundle.files, sources)))

    def descriptors(self) -> "List[int]":
        return [*self.outputs, self.inbox.fd, self.outlet]

    def send_frame(self, kind: int, body: bytes) -> None:
        try:
            write_all(self.outlet, frame(kind, 0, body))
        except OSError:  # it has ended
            pass

    def kill(self) -> None:
        self.job.is_tidy = False  # should it finish just now, the fork must not get another
        for target in self.pid, -self.pid:
            try:
                os.kill(target, signal.SIGKILL)
            except OSError:  # gone already, or not yet a group
                continue

    def remove_tmpdir(self) -> None:
        if self.tmpdir:
            remove_tree(self.tmpdir)
            self.tmpdir = ""

    def close(self) -> None:
        """Let go of the fork. One that is idle takes this as the sign to exit."""
        for fd in self.outputs:
            if fd in self.watched and self.status is None:
                discard_forever(fd)
        close_all(self.descriptors())
