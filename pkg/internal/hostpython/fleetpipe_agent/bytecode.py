"""Compiled code, kept in memory and in one append-only file per build of Python."""

import marshal
import os
import sys
import zlib

from .wire import DIGEST_SIZE, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Callable, Dict, List, Optional, Union

MAX_PACK_SIZE = 8 << 20
MAX_PACKS = 4
ENTRY_HEADER_SIZE = DIGEST_SIZE + 8


def is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def open_cache_folder() -> int:
    """Open the cache's folder, which is made only inside a folder of this user's own."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for path in base, base + "/fleetpipe", base + "/fleetpipe/bytecode":
        if not os.path.isdir(path):
            if os.stat(os.path.dirname(path)).st_uid != os.geteuid():
                raise PermissionError(path)
            os.makedirs(path, 0o700, exist_ok=True)
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    if not is_private(os.fstat(folder)):
        os.close(folder)
        raise PermissionError(path)
    return folder


def open_pack() -> int:
    build = zlib.crc32(repr((sys.version, sys.flags.optimize)).encode())
    name = "{}-{:08x}".format(sys.implementation.cache_tag, build)
    folder = open_cache_folder()
    try:
        others = [other for other in os.listdir(folder) if other != name]
        others.sort(key=lambda other: -os.lstat(other, dir_fd=folder).st_mtime)
        for other in others[MAX_PACKS - 1 :]:
            os.unlink(other, dir_fd=folder)
        pack = os.open(name, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600, dir_fd=folder)
    finally:
        os.close(folder)
    if not is_private(os.fstat(pack)):
        os.close(pack)
        raise PermissionError(name)
    return pack


class Bytecode:
    """Marshalled code by the digest of its source. What a task asks to have remembered is a digest without code.

    An entry on disk is the digest, the code's length, a checksum of both digest and code,
    and the code. Whatever goes wrong with the file only means that code is compiled again.
    """

    def __init__(self, on_disk: bool) -> None:
        self._code: "Dict[bytes, bytes]" = {}
        self.fresh: "List[bytes]" = []  # digests that were added since the last save
        self.pack: "Optional[int]" = None
        try:
            if on_disk:
                self.pack = open_pack()
                self._load(self.pack)
        except OSError:
            pass

    def _load(self, pack: int) -> None:
        data = os.pread(pack, min(os.fstat(pack).st_size, MAX_PACK_SIZE), 0)
        at = 0
        while at < len(data):
            middle, start = at + DIGEST_SIZE, at + ENTRY_HEADER_SIZE
            end = start + int.from_bytes(data[middle : middle + 4], "big")
            digest, code = data[at:middle], data[start:end]
            if data[at:start] != self._header(digest, code):
                os.ftruncate(pack, at)
                return
            self._code[digest] = code
            at = end

    @staticmethod
    def _header(digest: bytes, code: bytes) -> bytes:
        checksum = zlib.crc32(code, zlib.crc32(digest))
        return digest + len(code).to_bytes(4, "big") + checksum.to_bytes(4, "big")

    def compiled(self, digest: bytes, filename: str, read: "Callable[[], Union[str, bytes]]") -> "CodeType":
        """Return the code of a source, which is read only if it has not been compiled before."""
        known = self.get(digest)
        if known:
            code: "CodeType" = marshal.loads(known)
        else:
            code = compile(read(), filename, "exec", dont_inherit=True)
            self.add(digest, marshal.dumps(code))
        return code

    def get(self, digest: bytes) -> "Optional[bytes]":
        return self._code.get(digest)

    def add(self, digest: bytes, code: bytes) -> None:
        if digest not in self._code:
            self._code[digest] = code
            self.fresh.append(digest)

    def save(self) -> None:
        """Append the fresh code to the file, which starts over when it is full."""
        fresh, self.fresh = self.fresh, []
        if self.pack is None or not fresh:
            return
        entries = b"".join([self._header(digest, self._code[digest]) + self._code[digest] for digest in fresh])
        try:
            if os.fstat(self.pack).st_size + len(entries) > MAX_PACK_SIZE:
                os.ftruncate(self.pack, 0)
            if len(entries) <= MAX_PACK_SIZE:
                write_all(self.pack, entries)
        except OSError:
            pass
