"""The host's half of package, service and dnf, when the fact that chooses their module is not known.

The plan holds:
  fact       pkg_mgr or service_mgr
  backends   for each module in the zip, its module_defaults and the arguments that it does not take
  otherwise  the module for any other value of the fact
  report     true to return the fact when no module fits
"""

from typing import TYPE_CHECKING

from .files import LEGACY
from .launch import ActionError, Values, call_module, run_module

if TYPE_CHECKING:
    from .launch import Task


def run(task: "Task") -> Values:
    plan = task.job["plan"]
    fact = plan["fact"]
    gathered = call_module(task, LEGACY + "setup", {"gather_subset": ["!all", "!min", fact]})
    if gathered.get("failed"):
        return gathered
    manager = gathered["ansible_facts"].get("ansible_" + fact)
    name = manager if manager in plan["backends"] else plan.get("otherwise")
    if name not in plan["backends"]:
        facts = {"ansible_facts": {fact: manager}} if plan.get("report") else {}
        raise ActionError("no installed module fits this host's {} of {}; set use".format(fact, manager), facts)
    backend = plan["backends"][name]
    given = {key: value for key, value in task.job["args"].items() if key not in backend["unused"]}
    # Not call_module: the result may come from another Python that the module starts.
    run_module(task, LEGACY + name, dict(backend["defaults"], **given))
    raise ActionError("module {} printed no result".format(name))
