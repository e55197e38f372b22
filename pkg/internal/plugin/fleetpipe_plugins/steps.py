"""Passes an action's modules, commands and transfers to Go, which has the connection to the host.

The action holds Ansible's own connection, shell and become objects. It can read and change their options, and
Ansible's code for temporary directories and permissions works on top of them, but they never connect.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.module_utils.common.text.converters import to_bytes, to_text
from ansible.playbook.play_context import PlayContext
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import become_loader, connection_loader

from . import release
from .channel import Channel

# A file up to this size goes through sh, so the host needs no Python for it.
MAX_PIPED = 1 << 20

# For each option that an action may change, the variable that outranks all others in Go.
VARIABLES = {
    "host": "ansible_ssh_host",
    "port": "ansible_ssh_port",
    "remote_user": "ansible_ssh_user",
    "password": "ansible_ssh_password",
    "private_key_file": "ansible_ssh_private_key_file",
    "become_user": "ansible_{method}_user",
    "become_pass": "ansible_{method}_pass",
    "become_flags": "ansible_{method}_flags",
}
INTERPRETER = "ansible_python_interpreter"
OWN_MODULE, OWN_COMMAND = ActionBase._execute_module, ActionBase._low_level_execute_command


class Steps:
    """The connection of one attempt at a task. Making it reroutes every action in this process."""

    def __init__(self, channel: Channel, task: Any, access: dict[str, Any]) -> None:
        self.channel = channel
        self.connection = new_connection(task, access, lambda names: channel.ask("settings", names=names))
        self._initial = _variables_of(self.connection)
        self._becomes = False  # for the command that is on its way down
        self._owes_tmpdir: Any = None  # the action that has run a module, and so may count on having one
        self._reroute_connection()
        self._reroute_actions()

    def clean_up(self, action: Any) -> None:
        self._owes_tmpdir = None
        action.cleanup()

    def _reroute_connection(self) -> None:
        connection = self.connection
        connection.exec_command = self._exec_command
        connection.reset = lambda: self.channel.ask("reset")
        if connection.transport != "local":
            connection.put_file, connection.fetch_file = self._put_file, self._fetch_file
            connection._connect, connection.close = lambda: connection, lambda: None

        def tmpdir(shell: Any) -> Any:
            # Without pipelining, Ansible makes the directory for each module. We wait until it is wanted.
            action, self._owes_tmpdir = self._owes_tmpdir, None
            if action and not vars(shell).get("tmpdir") and action._connection._shell is shell:
                action._make_tmp_path()
            return vars(shell).get("tmpdir")

        def set_tmpdir(shell: Any, path: str | None) -> None:
            vars(shell)["tmpdir"] = path
            if shell is connection._shell:
                self.channel.tell("leftover", command=shell.remove(path, recurse=True) if path else "")

        type(connection._shell).tmpdir = property(tmpdir, set_tmpdir)

    def _reroute_actions(self) -> None:
        def execute_module(action: Any, *args: Any, **options: Any) -> Any:
            if action._connection is self.connection or action._connection.transport == "local":
                return self._module(action, *args, **options)
            return OWN_MODULE(action, *args, **options)  # on a connection that the action has opened itself

        def execute_command(action: Any, cmd: str, sudoable: bool = True, *args: Any, **options: Any) -> Any:
            if action._connection is self.connection:
                self._becomes, sudoable = sudoable, False  # Go holds the dialogue with sudo
            return release.data(OWN_COMMAND(action, cmd, sudoable, *args, **options))

        ActionBase._execute_module, ActionBase._low_level_execute_command = execute_module, execute_command

    def _overrides(self, connection: Any, becomes: bool) -> dict[str, Any]:
        """Return the variables that make Go's job follow what the action has done to its connection."""
        if connection is self.connection:
            now = _variables_of(connection)
            changed = {name: value for name, value in now.items() if value != self._initial.get(name)}
        else:
            changed = dict(_variables_of(connection), ansible_connection="local", ansible_remote_tmp=None)
            changed[INTERPRETER] = "auto"
        return dict(changed, ansible_become=becomes and bool(connection.become))

    def _module(
        self,
        action: Any,
        module_name: str | None = None,
        module_args: Mapping[str, Any] | None = None,
        tmp: object = None,
        task_vars: Mapping[str, Any] | None = None,
        persist_files: bool = False,
        delete_remote_tmp: object = None,
        wrap_async: bool = False,
        ignore_unknown_opts: bool = False,
    ) -> Any:
        task, connection = action._task, action._connection
        if task.check_mode and not action._supports_check_mode:
            raise AnsibleError(f"{task.action} has no check mode")
        overrides = self._overrides(connection, becomes=True)
        if task_vars and (connection is not self.connection or not task.delegate_to) and task_vars.get(INTERPRETER):
            overrides[INTERPRETER] = action._templar.template(task_vars[INTERPRETER])
        environment: dict[str, Any] = {}
        action._compute_environment_string(environment)
        result = self.channel.ask(
            "module",
            name=module_name or task.action,
            args=task.args if module_args is None else module_args,
            overrides=overrides,
            environment=environment,
            check=bool(task.check_mode),
            diff=bool(task.diff),
            no_log=bool(task.no_log),
            limit=int(task.async_val) if wrap_async else 0,
            lenient=bool(ignore_unknown_opts),
        )
        self._owes_tmpdir = action
        return result

    def _exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        becomes, self._becomes = self._becomes, False
        overrides = self._overrides(self.connection, becomes)
        status, stdout, stderr = self.channel.ask(
            "command", command=to_text(cmd), input=to_bytes(in_data or b""), overrides=overrides
        )
        return status, stdout, stderr

    def _put_file(self, in_path: str, out_path: str) -> None:
        if not os.path.isfile(in_path):
            raise AnsibleFileNotFound(f"there is no file {to_text(in_path)} to send")
        about = os.stat(in_path)
        if about.st_size > MAX_PIPED:
            self._transfer("copy", src=os.path.abspath(in_path), dest=out_path, decrypt=False, mode="preserve")
            return
        # Like sftp, give a new file no permission that the original lacks.
        command = f"{'' if about.st_mode & 0o044 else 'umask 077 && '}cat >{shlex.quote(to_text(out_path))}"
        with open(in_path, "rb") as file:
            status, _, stderr = self._exec_command(command, file.read())
        if status:
            raise AnsibleError(f"cannot write {to_text(out_path)} on the host: {to_text(stderr).strip()}")

    def _fetch_file(self, in_path: str, out_path: str) -> None:
        self._transfer("fetch", src=in_path, dest=os.path.abspath(out_path), flat=True)

    def _transfer(self, action: str, **args: Any) -> None:
        self.channel.ask("transfer", action=action, args=args, overrides=self._overrides(self.connection, False))


def new_connection(task: Any, access: dict[str, Any], variables_among: Callable[[list[str]], dict[str, Any]]) -> Any:
    context = PlayContext()
    for name, value in access.items():
        setattr(context, name, value)
    context.check_mode, context.diff, context.no_log = task.check_mode, task.diff, task.no_log
    connection = connection_loader.get(context.connection, context, None)
    if connection is None:
        raise AnsibleError(f"the connection plugin {context.connection} is not installed")
    plugins = {"connection": connection, "shell": connection._shell}
    if context.become:
        plugins["become"] = become_loader.get(context.become_method)
        connection.set_become_plugin(plugins["become"])
    names = [
        name
        for kind, plugin in plugins.items()
        for name in (constants.config.get_plugin_vars(kind, plugin._load_name) if plugin else ())
    ]
    variables = variables_among(names)
    for plugin in filter(None, plugins.values()):
        plugin.set_options(var_options=variables, direct=dict(access, host=context.remote_addr))
    return connection


def _variables_of(connection: Any) -> dict[str, Any]:
    become = connection.become
    method = become.name.rpartition(".")[2] if become else None
    options = {**connection._options, **(become._options if become else {})}
    found = {variable.format(method=method): options[name] for name, variable in VARIABLES.items() if name in options}
    return dict(found, ansible_become_method=become._load_name) if become else found
