"""The life of a fork: one job, or tidy jobs for as long as they leave it as it was."""

import marshal
import os

from .checkpoint import Checkpoint, process_state
from .library import Library
from .task import run_task
from .wire import DONE, TIDY_JOB, Inbox, frame, write_all


def run_tidy_tasks(request: bytes, library: Library, inbox: Inbox, outlet: int, checkpoint: Checkpoint) -> int:
    """Run jobs until one leaves a trace, and return its status for the fork to exit with."""
    folder, state = os.readlink("/proc/self/cwd"), process_state()
    while True:
        status = run_task(request, library, inbox, outlet)
        try:
            if os.readlink("/proc/self/cwd") != folder:
                os.chdir(folder)
            if process_state() != state:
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
