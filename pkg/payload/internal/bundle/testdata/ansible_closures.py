"""Read lines of "IMPORT_NAME PATH", and print for each what Ansible's own builder packs, as a JSON list."""

import datetime
import importlib
import io
import json
import pathlib
import sys
import zipfile

importlib.import_module("ansible.plugins.loader").init_plugin_loader()
common = importlib.import_module("ansible.executor.module_common")
extensions = importlib.import_module("ansible._internal._ansiballz._builder").ExtensionManager

for line in sys.stdin:
    name, path = line.strip().split(" ", 1)
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        now = datetime.datetime.now(datetime.timezone.utc)
        common.recursive_finder(
            name.rpartition(".")[2], name, pathlib.Path(path).read_bytes(), archive, now, extensions()
        )
        print(json.dumps(archive.namelist()))
