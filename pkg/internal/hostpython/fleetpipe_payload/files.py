"""What several actions ask about the host's files."""

import hashlib
import os

LEGACY = "ansible.legacy."


def expand(path: str) -> str:
    """Read a path as a module does."""
    return os.path.expanduser(os.path.expandvars(path))


def digest(path: str, algorithm: str = "sha1") -> str:
    total = hashlib.new(algorithm)
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 18), b""):
            total.update(block)
    return total.hexdigest()
