"""The life of a fork: one job, or tidy jobs for as long as they leave it as it was."""

import gc
import marshal
import os
import sys

from .checkpoint import Checkpoint, process_state
from .library import ROOT, Library
from .task import flush_streams, run_task
from .wire import DONE, TIDY_JOB, Inbox, frame, write_all


def run_one_task(request: bytes, library: Library, inbox: Inbox, outlet: int) -> int:
    """Run a job, and then the finalizers of what it made, which Python would run at its exit."""
    inherited = len(library.loaded)
    status = run_task(request, library, inbox, outlet)
    while len(library.loaded) > inherited:
        sys.modules.pop(library.loaded.pop().__name__, None)
    gc.collect()
    flush_streams()
    return status


class PidGuard:
    """Stands in for os.getpid, and notes whether the payload asked.

    A module takes its process id for unique, as in the name of a backup, so no later task may have the same.
    """

    def __init__(self) -> None:
        self.was_used = False
        self._getpid = os.getpid

    def __call__(self) -> int:
        if sys._getframe(1).f_code.co_filename.startswith(ROOT):
            self.was_used = True
        return self._getpid()


def run_tidy_tasks(request: bytes, library: Library, inbox: Inbox, outlet: int, checkpoint: Checkpoint) -> int:
    """Run jobs until one leaves a trace, and return its status for the fork to exit with."""
    folder, state = os.readlink("/proc/self/cwd"), process_state()
    os.getpid = pid = PidGuard()
    while True:
        status = run_task(request, library, inbox, outlet)
        try:
            if os.readlink("/proc/self/cwd") != folder:
                os.chdir(folder)
            if pid.was_used or process_state() != state:
                return status
            write_all(outlet, frame(DONE, 0, bytes([status])))
            kind = None
            while kind != TIDY_JOB:  # anything else was meant for the last task
                kind, body = inbox.wait()
        except OSError:
            return status
        checkpoint.restore()
        request, library.files, sources = marshal.loads(body)
        library.deflated.update(sources)
