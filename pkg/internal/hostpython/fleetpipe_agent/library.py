"""The importer that serves a payload's files from memory."""

import io
import sys
import zlib

from .bytecode import Bytecode
from .postponed import Postponer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Dict, List, Optional, Set
else:
    from _frozen_importlib import ModuleSpec

# Nobody can create this folder. It is the same everywhere, so compiled code can be shared.
ROOT = "/dev/null/payload/"

# Standard modules that, when imported, read nothing that a task could change unseen, and start nothing.
INERT_MODULES = """argparse ast base64 binascii calendar configparser contextlib copy csv ctypes.util datetime decimal
difflib email email.message email.mime.application email.mime.multipart email.parser email.policy email.utils filecmp
fnmatch getpass glob gzip hashlib hmac http.client http.cookiejar importlib.util inspect ipaddress netrc pathlib pickle
pkgutil platform pty queue runpy secrets selectors shlex shutil socket ssl stat string struct subprocess tarfile
tempfile textwrap threading traceback typing urllib.parse urllib.request xml.etree.ElementTree zipfile""".split()
# Others of which the same is known. They are not upgraded with Python, so their folders are watched.
INERT_PACKAGES = "psycopg2", "psycopg2.extras"


class Bundle:
    """What one zip holds."""

    def __init__(self, files: "Dict[str, bytes]", preload: "List[str]") -> None:
        self.files = files  # path to digest
        self.preload = preload
        self.imported: "Set[str]" = set()  # by its last task, and worth importing before the next

    def note_imports(self, names: "List[str]") -> None:
        self.imported.update(set(names).intersection([*INERT_MODULES, *INERT_PACKAGES]))


class Resources:
    """Gives importlib.resources the files that a package has embedded."""

    def __init__(self, library: "Library", folder: str) -> None:
        self.library, self.folder = library, folder

    def open_resource(self, name: str) -> io.BytesIO:
        return io.BytesIO(self.library.get_data(ROOT + self.folder + name))

    def resource_path(self, name: str) -> str:
        raise FileNotFoundError(name)  # so the caller makes a temporary copy

    def is_resource(self, name: str) -> bool:
        return self.folder + name in self.library.files

    def contents(self) -> "List[str]":
        return [path[len(self.folder) :] for path in self.library.files if path.startswith(self.folder)]


class Library:
    """Finds and loads the modules of the current bundle, compiling each at most once."""

    def __init__(self, bytecode: Bytecode) -> None:
        self.bytecode = bytecode
        self.deflated: "Dict[bytes, bytes]" = {}  # sources by digest
        self.files: "Dict[str, bytes]" = {}
        self.loaded: "List[ModuleType]" = []
        self.postponer = Postponer()

    def _path(self, name: str) -> str:
        stem = name.replace(".", "/")
        for path in stem + "/__init__.py", stem + ".py":
            if path in self.files:
                return path
        raise ImportError("no module named {!r} in the payload".format(name), name=name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> "Optional[ModuleSpec]":
        try:
            origin = self.get_filename(name)
        except ImportError:
            return None
        spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
        spec.has_location = True
        if self.is_package(name):
            spec.submodule_search_locations = [origin.rpartition("/")[0]]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        self.loaded.append(module)
        exec(self.get_code(module.__name__), vars(module))

    def is_package(self, name: str) -> bool:
        return self._path(name).endswith("/__init__.py")

    def get_filename(self, name: str) -> str:
        return ROOT + self._path(name)

    def get_data(self, filename: str) -> bytes:
        digest = self.files.get(filename[len(ROOT) :]) if filename.startswith(ROOT) else None
        if digest is None:
            raise FileNotFoundError(filename)
        return zlib.decompress(self.deflated[digest], -zlib.MAX_WBITS)

    def get_resource_reader(self, name: str) -> Resources:
        return Resources(self, name.replace(".", "/") + "/")

    def get_source(self, name: str) -> str:
        from importlib.util import decode_source

        return decode_source(self.get_data(self.get_filename(name)))

    def get_code(self, name: str) -> "CodeType":
        path = self._path(name)
        return self.bytecode.compiled(self.files[path], ROOT + path, lambda: self.get_data(ROOT + path))

    def prepare(self, bundle: Bundle) -> None:
        """Make bundle current, and import what its tasks should find ready."""
        self.files = bundle.files
        for name in [*bundle.preload, *bundle.imported]:
            if name not in sys.modules:
                try:
                    with self.postponer:
                        __import__(name)
                except (Exception, SystemExit):  # the task will meet it again, and can report it
                    break
