"""Open apt's dependency cache only once something is asked of it.

The apt module opens it first, and again after an update. An update, an upgrade and autoremove make no use of it.
"""

from typing import Any, Callable

# With these apt knows only the installed packages, and saves nothing.
NO_LISTS = {
    "Dir::Etc::sourcelist": "/dev/null",
    "Dir::Etc::sourceparts": "/dev/null",
    "Dir::Cache::pkgcache": "",
    "Dir::Cache::srcpkgcache": "",
}


def late_cache(apt: Any, library: Any, may_stay_closed: Callable[[], bool]) -> Any:
    """Return what becomes an apt.Cache at its first use, or when it is opened anew and may not stay closed."""

    class LateCache(apt.Cache):  # type: ignore[misc]
        def __init__(self) -> None:
            pass

        def __getattr__(self, name: str) -> Any:
            return getattr(become_real(self), name)

        def open(self, progress: Any = None) -> None:
            if not may_stay_closed():
                become_real(self)

        def update(self) -> Any:
            return updater(apt, library).update()

    def become_real(cache: Any) -> Any:
        cache.__class__ = apt.Cache
        cache.__init__()
        return cache

    return LateCache()


def updater(apt: Any, library: Any) -> Any:
    """Return a cache that is good only for fetching the lists."""
    usual = {name: library.config.find(name) for name in NO_LISTS}
    try:
        for name, value in NO_LISTS.items():
            library.config.set(name, value)
        cache = apt.Cache()
    except SystemError:  # as for a default release, which must be in some list
        cache = None
    for name, value in usual.items():
        library.config.set(name, value)
    if cache is None:
        return apt.Cache()
    cache._list.read_main_list()
    return cache
