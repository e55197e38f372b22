"""A task's private folder on the host."""

import os
import pwd


def make_remote_tmp(path: str, after_become: bool) -> None:
    """Make remote_tmp. Outside the become user's own home it is the login user's, who must be the one to make it."""
    if not after_become or os.path.isdir(path) or path.startswith(own_home() + "/"):
        os.makedirs(path, exist_ok=True)
        return
    group, login = os.getegid(), [os.environ.get(name, "") for name in ("SUDO_UID", "SUDO_GID")]
    if os.geteuid() != 0 or not all(map(str.isdigit, login)):
        raise PermissionError("only the login user may make " + path)
    try:
        os.setegid(int(login[1]))
        os.seteuid(int(login[0]))
        os.makedirs(path, exist_ok=True)
    finally:
        os.seteuid(0)
        os.setegid(group)


def own_home() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_dir
    except KeyError:
        return os.devnull


def make_tmpdir(remote_tmp: str, size: int, after_become: bool) -> str:
    """Make a folder in the first place that has room for so many bytes."""
    configured = os.path.abspath(os.path.expanduser(os.path.expandvars(remote_tmp)))
    refusals = []
    for base in configured, os.environ.get("TMPDIR") or "/tmp", "/var/tmp", "/dev/shm":
        path = os.path.abspath(os.path.join(base, "fleetpipe-" + os.urandom(8).hex()))
        umask = os.umask(0o077)
        try:
            make_remote_tmp(base, after_become)
            room = os.statvfs(base)
            if room.f_blocks and room.f_bavail * room.f_frsize < size:
                raise OSError("not enough space in " + base)
            os.mkdir(path)
            return path
        except OSError as error:
            refusals.append(str(error))
        finally:
            os.umask(umask)
    raise OSError("cannot make a temporary directory; set remote_tmp: " + "; ".join(refusals))


def remove_tree(path: str) -> None:
    try:
        os.rmdir(path)  # as a rule, the task has moved its files away
    except OSError:
        import shutil

        shutil.rmtree(path, ignore_errors=True)
