"""Read a JSON object of path to stripped source, and print each path whose code or line numbers changed."""

import ast
import json
import pathlib
import sys
from typing import List, Union


def outline(source: Union[str, bytes]) -> List[object]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, (ast.Expr, ast.Assign)) and isinstance(node.value, ast.Constant):
            names = {getattr(target, "id", "") for target in getattr(node, "targets", [])}
            if isinstance(node.value.value, str) and names <= {"DOCUMENTATION", "EXAMPLES", "RETURN"}:
                node.value.value = ""
    return [ast.dump(tree), [getattr(node, "lineno", 0) for node in ast.walk(tree)]]


for path, stripped in json.load(sys.stdin).items():
    if outline(pathlib.Path(path).read_bytes()) != outline(stripped):
        print(path)
