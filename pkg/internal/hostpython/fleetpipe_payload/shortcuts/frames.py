"""Find the caller of a warning without reading the source of every frame on the stack.

Many modules of collections raise a deprecation when they are imported, and Ansible never looks at those lines.
"""

import sys
from types import FrameType, SimpleNamespace
from typing import Iterator, Optional


def stack() -> Iterator[SimpleNamespace]:
    frame: Optional[FrameType] = sys._getframe(1)
    while frame:
        yield SimpleNamespace(frame=frame, filename=frame.f_code.co_filename)
        frame = frame.f_back


def install() -> None:
    walker = sys.modules.get("ansible.module_utils._internal._stack")  # since ansible-core 2.19
    if walker:
        vars(walker)["_inspect"] = SimpleNamespace(stack=stack)
