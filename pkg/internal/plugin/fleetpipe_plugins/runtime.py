"""Sets Ansible up for plugins: where they are, and that their messages and vault data go to Go."""

from __future__ import annotations

import os
import shutil
from typing import Any

import ansible
from ansible import constants
from ansible.module_utils.common.text.converters import to_text
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib
from ansible.plugins import loader as plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

from . import release, variables
from .channel import Channel


def prepare(channel: Channel) -> None:
    _redirect_display(channel)
    _redirect_vault(channel)
    release.prepare()
    variables.prepare(channel)


def search(channel: Channel, dirs: list[str], playbook_dirs: list[str]) -> None:
    """Make the plugin directories in dirs count, and the collections beside playbooks."""
    known = channel.state.setdefault(__name__, set())
    if AnsibleCollectionConfig.playbook_paths != [os.path.join(path, "collections") for path in playbook_dirs]:
        AnsibleCollectionConfig.playbook_paths = playbook_dirs
    for path in dirs:
        if path not in known and os.path.isdir(path):
            known.add(path)
            plugin_loader.add_all_plugin_dirs(path)


def search_size(channel: Channel) -> int:
    """Return a number that grows whenever names may have come to mean other plugins."""
    return len(channel.state.get(__name__, ()))


def is_core(path: str) -> bool:
    """Report whether a plugin's file is part of ansible-core."""
    return os.path.realpath(path).startswith(os.path.dirname(os.path.realpath(ansible.__file__)) + os.sep)


def new_loader(basedir: str | None) -> Any:
    """Return a DataLoader with an empty cache, so that Go sees each use of a vaulted file."""
    loader = DataLoader()
    loader.set_basedir(basedir or os.getcwd())
    loader.set_vault_secrets([])
    return loader


def remove_temporary_files() -> None:
    """Remove the directory that importing Ansible made. Decrypted copies of files may be in it."""
    shutil.rmtree(constants.DEFAULT_LOCAL_TMP, ignore_errors=True)


def _redirect_display(channel: Channel) -> None:
    raise_removed = Display.deprecated

    def display(self: Any, msg: str, color: Any = None, stderr: bool = False, *_: Any, **options: Any) -> None:
        if not options.get("log_only"):
            channel.tell("display", text=to_text(msg), stderr=bool(stderr), newline=options.get("newline", True))

    def warning(self: Any, msg: str, *_: Any, **__: Any) -> None:
        channel.tell("warning", text=to_text(msg))

    def deprecated(self: Any, msg: str, version: Any = None, removed: bool = False, *rest: Any, **options: Any) -> None:
        if removed:
            raise_removed(self, msg, version, removed, *rest, **options)
        elif constants.DEPRECATION_WARNINGS:
            when = {"date": str(options["date"])} if options.get("date") else {"version": version and str(version)}
            details = {"collection_name": options.get("collection_name"), **when}
            channel.tell("warning", text=to_text(msg), deprecation=details)

    Display.display, Display.warning, Display.deprecated = display, warning, deprecated


def _redirect_vault(channel: Channel) -> None:
    """Have Go decrypt. The passwords stay there, and it learns which results drew on a secret."""
    with_own_secrets = VaultLib.decrypt_and_get_vault_id

    def decrypt(self: Any, vaulttext: Any, *rest: Any, **options: Any) -> Any:
        if self.secrets:
            return with_own_secrets(self, vaulttext, *rest, **options)
        return channel.ask("decrypt", envelope=to_text(vaulttext)), None, None

    VaultLib.decrypt_and_get_vault_id = decrypt
