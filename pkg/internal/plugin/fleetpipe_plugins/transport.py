"""Connection and become plugins.

Go describes each as an object with its `name`, its `file` (empty for a become method that Go has too), and
the `keywords` and `variables` from which Ansible works out its options.
"""

from __future__ import annotations

import os
import shlex
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader as plugin_loader
from ansible.plugins.action import ActionBase
from ansible.utils.context_objects import CLIArgs

from . import runtime
from .channel import Channel

Settings = dict[str, Any]


def variable_names(channel: Channel, kind: str, name: str, file: str) -> list[str]:
    """List the variables that set a plugin's options. A connection's include those of its shell."""
    plugins = [(kind, _load(kind, name, file, class_only=True))]
    if kind == "connection":
        plugins.append(("shell", plugin_loader.shell_loader.get("sh")))
    return [name for kind, plugin in plugins for name in constants.config.get_plugin_vars(kind, plugin._load_name)]


def _load(kind: str, name: str, file: str, *arguments: Any, **options: Any) -> Any:
    loader = getattr(plugin_loader, kind + "_loader")
    if file and "." not in name:
        loader.add_directory(os.path.dirname(file))
    plugin = loader.get(name, *arguments, **options)
    if plugin is None or file and not os.path.samefile(plugin._original_path, file):
        raise AnsibleError(f"the {kind} plugin {name} is not found as {file}, from the directory {os.getcwd()}")
    return plugin


def _become(method: Settings) -> Any:
    plugin = _load("become", method["name"], method["file"])
    given = "var_options" if method["file"] else "direct"  # Go holds its own methods' options by name
    plugin.set_options(task_keys=method["keywords"], **{given: method["variables"]})
    return plugin


def _option(plugin: Any, name: str) -> Any:
    try:
        return plugin.get_option(name)
    except KeyError:
        return None


# A become plugin on one of Go's connections. Go holds the dialogue.


def describe_become(channel: Channel, method: Settings) -> Settings:
    plugin = _become(method)
    return {
        "user": str(_option(plugin, "become_user") or ""),
        "password": str(_option(plugin, "become_pass") or ""),
        "needs_tty": bool(plugin.require_tty),
        "refusals": list(plugin.fail),
        "demands": list(plugin.missing),
    }


def become_line(channel: Channel, method: Settings, command: str, executable: str) -> Settings:
    plugin, shell = _become(method), plugin_loader.shell_loader.get("sh")
    shell.executable = executable
    return {"line": plugin.build_become_command(command, shell), "prompt": plugin.prompt}


def find_prompt(channel: Channel, method: Settings, prompt: Any, output: bytes) -> Settings:
    plugin = _become(method)
    plugin.prompt = prompt
    return {"found": any(plugin.check_password_prompt(line) for line in output.splitlines())}


# A connection plugin. One worker carries one job, and become is left to Ansible, since the plugin answers the prompt.


class _Action(ActionBase):  # type: ignore[misc]
    """Lends Ansible's ways with become, pipelining and temporary files."""

    def run(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError


def connect(channel: Channel, connection: Settings, become: Settings | None, reset: bool) -> None:
    keywords, play_context = connection["keywords"], PlayContext()
    for name, setting in {**keywords, **(become["keywords"] if become else {})}.items():
        setattr(play_context, name, setting)
    play_context.become = bool(become)
    # Some options have a flag and no keyword.
    context.CLIARGS = CLIArgs({**keywords, "user": keywords.get("remote_user")})

    name, file = connection["name"], connection["file"]
    plugin = _load("connection", name, file, play_context, new_stdin=None, ansible_playbook_pid=str(os.getppid()))
    if plugin.force_persistence:
        raise AnsibleError(f"the connection type {name} is not supported: it needs Ansible's persistent process")
    for part in plugin, plugin._shell:
        part.set_options(task_keys=keywords, var_options=connection["variables"])
    if become:
        plugin.set_become_plugin(_become(become))
        if plugin.become.require_tty and not getattr(plugin, "has_tty", False):
            raise AnsibleError(f"the become method {become['name']} needs a terminal, which {name} does not give")
    if reset:
        plugin.reset()
    if not plugin.connected:
        plugin._connect()
    channel.state[__name__] = _Action(Task(), plugin, play_context, runtime.new_loader(None), None, None)


def stage(channel: Channel, command: str, stdin: bytes) -> Settings:
    """Return the arguments of run. Unless the plugin pipelines, the command's input goes ahead as a file."""
    action: _Action = channel.state[__name__]
    if not stdin or action._is_pipelining_enabled("new"):
        return {"command": command, "stdin": stdin}
    folder = action._make_tmp_path()
    file = action._transfer_data(action._connection._shell.join_path(folder, "input"), stdin)
    action._fixup_perms2([folder, file], execute=True)
    # The file holds the task's arguments, so it should not outlast a job that is cut off.
    return {"command": f"exec <{shlex.quote(file)}; rm -f {shlex.quote(file)} 2>/dev/null; {command}", "stdin": b""}


def run(channel: Channel, command: str, stdin: bytes, is_bare: bool) -> Settings:
    action: _Action = channel.state[__name__]
    done = action._low_level_execute_command(
        command, in_data=stdin or None, executable=False if is_bare else None, encoding_errors="surrogateescape"
    )
    streams = {name: done[name].encode(errors="surrogateescape") for name in ("stdout", "stderr")}
    return {"status": done["rc"], **streams}


def close(channel: Channel) -> None:
    action: _Action | None = channel.state.get(__name__)
    if action:
        try:
            action.cleanup()
        finally:
            action._connection.close()
