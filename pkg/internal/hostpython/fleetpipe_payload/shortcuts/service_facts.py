"""For service_facts: ask systemd for the states of all unloaded units at once, rather than with a shell for each."""

import re
from typing import TYPE_CHECKING, Any, Dict, List, Tuple

if TYPE_CHECKING:
    from ..launch import Task

# A name that a shell leaves alone, and that is no pattern or template.
UNIT = r"\w[\w.:-]*\.service"
QUESTION = r"([\w/.-]+/systemctl) show (" + UNIT + ") --property=ActiveState"


def install(task: "Task", ansible_module: Any) -> None:
    run_command = ansible_module.run_command
    unasked: List[str] = []
    answers: Dict[str, str] = {}

    def run(module: Any, command: Any, *args: Any, **options: Any) -> Tuple[int, str, str]:
        question = re.fullmatch(QUESTION, str(command))
        if question and question[2] in unasked:
            units = unasked[:]
            unasked.clear()
            status, output, errors = run_command(module, [question[1], "show", "--property=ActiveState", *units])
            if not status and not errors and re.fullmatch(r"(?:ActiveState=\S+\n\n){%d}" % len(units), output + "\n"):
                answers.update(zip(units, output.split()))
        if question and question[2] in answers:
            return 0, answers[question[2]] + "\n", ""
        status, output, errors = run_command(module, command, *args, **options)
        if " list-unit-files " in command:
            unasked.extend(re.findall(r"(?m)^" + UNIT + "(?= )", output))
        return status, output, errors

    ansible_module.run_command = run
