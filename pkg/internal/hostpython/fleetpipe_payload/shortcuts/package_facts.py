"""For package_facts: stand in for apt's library with one that knows only the installed packages."""

import importlib
import re
import sys
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, Dict, Tuple

from .aptdatabase import DOUBTS, Database, Unsure, load_library
from .imports import install as defer_imports

if TYPE_CHECKING:
    from ..launch import Task


def install(task: "Task", ansible_module: Any) -> None:
    defer_imports(task, ansible_module)
    try:
        library = load_library()
    except DOUBTS:
        return

    def open_cache() -> Any:
        try:
            return installed_packages(Database(library))
        except DOUBTS:
            del sys.modules["apt"]
            return importlib.import_module("apt").Cache()

    sys.modules["apt"] = ModuleType("apt")
    vars(sys.modules["apt"])["Cache"] = open_cache


def installed_packages(database: Database) -> Dict[str, SimpleNamespace]:
    """Return what the module reads of apt.Cache. It is apt's lists, not dpkg, that give a section and an origin."""
    present = [package for group in database.packages.values() for package in group if package.is_installed()]
    named = {p.name if database.is_native(p) else p.name + ":" + p.architecture: p for p in present}
    if not named or len(named) < len(present):
        raise Unsure("dpkg's list is empty, or has a package twice")
    origins, policies = origins_of_lists(database.ask("policy")), database.policies(list(named))
    sections = sections_of(database.ask("show", *(name + "=" + package.version for name, package in named.items())))
    cache = {}
    for name, package in sorted(named.items()):
        origin = origins.get(first_list(policies[name], package.version))
        section = sections.get((package.name, package.architecture))
        if origin is None or section is None:
            raise Unsure("apt-cache says too little of " + name)
        version = SimpleNamespace(version=package.version, architecture=package.architecture, section=section)
        version.origins = [SimpleNamespace(origin=origin)]
        cache[name] = SimpleNamespace(is_installed=True, installed=version)
    return cache


def origins_of_lists(policy: str) -> Dict[str, str]:
    """Return each list's origin, by the list's description."""
    origins: Dict[str, str] = {}
    for description, release in re.findall(r"(?m)^ {0,3}-?\d+ (.+)\n(?: {5}release (.*))?", policy):
        named = re.search(r"(?:^|,)o=(.*?)(?:,[anlcb]=|$)", release)
        origin = named[1] if named else ""
        if origins.setdefault(description, origin) != origin:
            raise Unsure("two lists look alike")
    return origins


def first_list(policy: str, version: str) -> str:
    """Return the description of the first list that has the installed version."""
    entries = re.findall(r"(?m)^ (\*\*\*|   ) " + re.escape(version) + r" -?\d+.*\n +-?\d+ (.+)", policy)
    if len(entries) != 1 or entries[0][0] != "***":
        raise Unsure("two builds have the same version")
    return str(entries[0][1])


def sections_of(records: str) -> Dict[Tuple[str, str], str]:
    """Return the sections in the output of apt-cache show, by package and architecture."""
    sections = {}
    for record in records.split("\n\n"):
        fields = dict(re.findall(r"(?m)^(Package|Architecture|Section): *(\S+) *$", record))
        if len(fields) == 3:
            sections[fields["Package"], fields["Architecture"]] = fields["Section"]
    return sections
