"""Run a command, with or without a shell. Its result has the fields that Ansible's has."""

import datetime
import glob
import os
import shlex
from typing import Any, Dict, Optional, Tuple

from ansible.module_utils.basic import AnsibleModule

COMMAND_OPTIONS = ["_raw_params", "cmd", "argv"]
OPTIONS: Dict[str, Dict[str, Any]] = {
    "_raw_params": {},
    "_uses_shell": {"type": "bool", "default": False},
    "argv": {"type": "list", "elements": "str"},
    "chdir": {"type": "path"},
    "cmd": {},
    "creates": {"type": "path"},
    "executable": {},
    "expand_argument_vars": {"type": "bool", "default": True},
    "removes": {"type": "path"},
    "stdin": {},
    "stdin_add_newline": {"type": "bool", "default": True},
    "strip_empty_ends": {"type": "bool", "default": True},
}


def reason_to_skip(params: Dict[str, Any]) -> Optional[Tuple[str, str]]:
    if params["creates"] and glob.glob(params["creates"]):
        return params["creates"], "exists"
    if params["removes"] and not glob.glob(params["removes"]):
        return params["removes"], "does not exist"
    return None


def run(module: AnsibleModule, command: Any) -> Dict[str, Any]:
    params = module.params
    shell = params["executable"] if params["_uses_shell"] else None
    if params["executable"] and not shell:
        module.warn("executable is ignored by command; use shell")
    start = datetime.datetime.now()
    rc, out, err = module.run_command(
        command,
        executable=shell,
        use_unsafe_shell=params["_uses_shell"],
        data=params["stdin"],
        binary_data=not params["stdin_add_newline"],
        expand_user_and_vars=params["expand_argument_vars"],
    )
    end = datetime.datetime.now()
    if params["strip_empty_ends"]:
        out, err = out.rstrip("\r\n"), err.rstrip("\r\n")
    return dict(changed=True, rc=rc, stdout=out, stderr=err, start=str(start), end=str(end), delta=str(end - start))


def main() -> None:
    module = AnsibleModule(
        OPTIONS, supports_check_mode=True, required_one_of=[COMMAND_OPTIONS], mutually_exclusive=[COMMAND_OPTIONS]
    )
    params = module.params
    line = params["_raw_params"] or params["cmd"] or ""
    command = params["argv"] or (line if params["_uses_shell"] else shlex.split(line))
    result: Dict[str, Any] = dict.fromkeys(["start", "end", "delta"])
    result.update(changed=False, stdout="", stderr="", rc=0, cmd=command, msg="")
    try:
        os.chdir(params["chdir"] or ".")
    except OSError:
        module.fail_json(**dict(result, rc=None, msg="Unable to change directory before execution."))
    skip = reason_to_skip(params)
    if skip:
        result["msg"] = "{} not run command since '{}' {}".format("Would" if module.check_mode else "Did", *skip)
        result["stdout"] = "skipped, since {} {}".format(*skip)
    elif module.check_mode:
        result["changed" if params["creates"] or params["removes"] else "skipped"] = True
        result["msg"] = "Command would have run if not in check mode"
    else:
        result.update(run(module, command))
    if result["rc"]:
        module.fail_json(**dict(result, msg="non-zero return code"))
    module.exit_json(**result)


if __name__ == "__main__":
    main()
