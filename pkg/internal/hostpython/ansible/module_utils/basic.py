"""The common parts of AnsibleModule, for a controller that has no ansible-core."""

import json
import os
import shlex
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional, Sequence, Set, Tuple, Union

from ansible.module_utils._option_types import to_bool, to_path
from ansible.module_utils._options import RULES, AnsibleFallbackNotFound, Checker, Invalid, Lacking, Spec
from ansible.module_utils.common.text.converters import to_bytes, to_native, to_text

if TYPE_CHECKING:
    from typing import NoReturn

# Old modules get these by a star import.
__all__ = ["AnsibleModule", "env_fallback", "json", "os", "shlex", "sys", "to_bytes", "to_native", "to_text"]

# The launcher puts {"ANSIBLE_MODULE_ARGS": ...} here.
_ANSIBLE_ARGS: Optional[bytes] = None

_INTERNAL = "_ansible_"


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    raise ImportError(str(Lacking("ansible.module_utils.basic." + name)))


def env_fallback(*names: str) -> str:
    for name in names:
        if name in os.environ:
            return os.environ[name]
    raise AnsibleFallbackNotFound


def missing_required_lib(library: str, reason: Optional[str] = None, url: Optional[str] = None) -> str:
    return " ".join(
        filter(None, ["{} can't import the Python library {}.".format(sys.executable, library), reason, url])
    )


def _masked(value: Any, secrets: Set[str]) -> Any:
    """Return value as JSON can carry it, with each secret hidden."""
    if isinstance(value, dict):
        return {to_text(key, nonstring="passthru"): _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_masked(item, secrets) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        hidden = any(secret in str(value) for secret in secrets)
        return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER" if hidden else value
    text = value.isoformat() if hasattr(value, "isoformat") else to_text(value, nonstring="strict")
    if text in secrets:
        return "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "********")
    return text


def _communicate(process: Any, data: bytes) -> Tuple[bytes, bytes]:
    """Feed a process and gather its output, without waiting for a daemon that inherited the pipes."""
    import select

    output = {process.stdout: bytearray(), process.stderr: bytearray()}
    readers, writers, unsent = list(output), [process.stdin] if data else [], memoryview(data)
    if data:
        os.set_blocking(process.stdin.fileno(), False)
    while readers or writers:
        readable, writable, _ = select.select(readers, writers, [], 1)
        if not readable and not writable and process.poll() is not None:
            break
        for pipe in readable:
            chunk = pipe.read(1 << 16)
            output[pipe] += chunk
            if not chunk:
                readers.remove(pipe)
        if writable:
            try:
                unsent = unsent[process.stdin.write(unsent) or 0 :]
            except BrokenPipeError:  # it wants no more
                unsent = unsent[:0]
            if not unsent:
                writers.pop().close()
    process.wait()
    return bytes(output[process.stdout]), bytes(output[process.stderr])


class AnsibleModule:
    def __init__(self, argument_spec: Dict[str, Spec], *, supports_check_mode: bool = False, **rules: Any) -> None:
        given = json.loads(to_text(_ANSIBLE_ARGS))["ANSIBLE_MODULE_ARGS"]
        self.argument_spec = argument_spec
        self.supports_check_mode = supports_check_mode
        self.params: Dict[str, Any] = {key: value for key, value in given.items() if not key.startswith(_INTERNAL)}
        self.check_mode = bool(given.get(_INTERNAL + "check_mode"))
        self.no_log = bool(rules.pop("no_log", False) or given.get(_INTERNAL + "no_log"))
        self._diff = bool(given.get(_INTERNAL + "diff"))
        self._verbosity = given.get(_INTERNAL + "verbosity", 0)
        self._name = given.get(_INTERNAL + "module_name", "module")
        self._shell = given.get(_INTERNAL + "shell_executable") or "/bin/sh"
        self.run_command_environ_update: Dict[str, str] = {}
        checker = Checker(self._name)
        self.no_log_values, self._warnings = checker.secrets, checker.warnings
        try:
            for rule, wanted in rules.items():
                if wanted and rule not in RULES:
                    raise Lacking("AnsibleModule's " + rule)
            checker.check(self.params, argument_spec, rules)
        except (Invalid, Lacking) as error:
            self.fail_json(str(error))
        if self.check_mode and not supports_check_mode:
            self.exit_json(skipped=True, msg="remote module ({}) does not support check mode".format(self._name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        # An exception could be caught, and the module would then quietly do something else.
        self.fail_json(str(Lacking("AnsibleModule." + name)))

    def warn(self, warning: str) -> None:
        self._warnings.append(warning)

    def boolean(self, arg: Any) -> Optional[bool]:
        try:
            return None if arg is None else to_bool(arg)
        except TypeError as error:
            self.fail_json(str(error))

    def exit_json(self, **result: Any) -> "NoReturn":
        self._finish(result, 0)

    def fail_json(self, msg: str, **result: Any) -> "NoReturn":
        self._finish(dict(result, failed=True, msg=msg), 1)

    def _finish(self, result: Dict[str, Any], status: int) -> "NoReturn":
        own = result.pop("warnings", [])
        warnings = self._warnings + (own if isinstance(own, list) else [own])
        if warnings:
            result["warnings"] = warnings
        if isinstance(result.get("exception"), BaseException):
            result["exception"] = str(result["exception"])
        print("\n" + json.dumps(_masked(result, self.no_log_values)))
        sys.exit(status)

    def get_bin_path(self, arg: str, required: bool = False, opt_dirs: Sequence[str] = ()) -> Optional[str]:
        folders = [*(opt_dirs or ()), *os.get_exec_path(), "/sbin", "/usr/sbin", "/usr/local/sbin"]
        for path in (os.path.join(folder, arg) for folder in folders if folder):
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
        if required:
            self.fail_json('Failed to find required executable "{}" in paths: {}'.format(arg, ":".join(folders)))
        return None

    def run_command(
        self,
        args: Union[str, bytes, Sequence[Any]],
        check_rc: bool = False,
        *,
        executable: Optional[str] = None,
        data: Union[str, bytes, None] = None,
        binary_data: bool = False,
        cwd: Optional[str] = None,
        use_unsafe_shell: bool = False,
        environ_update: Optional[Dict[str, str]] = None,
        encoding: Optional[str] = "utf-8",
        errors: Optional[str] = None,
        expand_user_and_vars: bool = True,
        before_communicate_callback: Optional[Callable[[Any], None]] = None,
        **others: Any,
    ) -> Tuple[int, Any, Any]:
        import subprocess  # a third of this runtime's start-up, which ping need not pay

        for name in others.keys() - {"close_fds"}:
            self.fail_json(str(Lacking("run_command's " + name)))
        words: Optional[List[str]] = None
        if isinstance(args, (str, bytes)):
            line = to_text(args)
        else:
            words = [to_text(word) for word in args if word is not None]
            line = " ".join(map(shlex.quote, words))
        if use_unsafe_shell:
            words, executable = [executable or self._shell, "-c", line], None
        else:
            words = [to_path(word) if expand_user_and_vars else word for word in words or shlex.split(line)]
        folder = os.path.expanduser(cwd or ".")
        try:
            process = subprocess.Popen(
                words,
                bufsize=0,
                executable=executable,
                stdin=subprocess.PIPE if data else None,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder if os.path.isdir(folder) else None,
                env={**os.environ, **self.run_command_environ_update, **(environ_update or {})},
            )
        except OSError as error:
            self.fail_json("Error executing command.", rc=error.errno, stdout="", stderr="", cmd=line)
        if before_communicate_callback:
            before_communicate_callback(process)
        output = _communicate(process, to_bytes(data) + (b"" if binary_data else b"\n") if data else b"")
        out, err = (to_text(text, encoding, errors) if encoding else text for text in output)
        if check_rc and process.returncode:
            self.fail_json(to_text(err).rstrip(), rc=process.returncode, stdout=out, stderr=err, cmd=line)
        return process.returncode, out, err
