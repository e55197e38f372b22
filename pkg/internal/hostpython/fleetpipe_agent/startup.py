"""Which files a shell's start-up files may read in turn, guessed from their text.

The guess is generous, since a file that is watched in vain costs at most a new interpreter.
"""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Iterator, List, Tuple

# What follows this line is read only by interactive shells, and ours never is one.
INTERACTIVE_GUARD = r'(?m)^(?:case \$- in\s+\*i\*\) *;;\s+\*\) *return|\[ -z "\$\{?PS1-?\}?" \] && return)'
WORD = r"[^\s;&|<>()`]+"
VARIABLE = r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^}]*))?\})"


def named_paths(text: str, folder: str, variables: "Dict[str, str]") -> "Iterator[Tuple[str, bool]]":
    """Yield each path or pattern in a script that lies in folder, and whether it may be a script too.

    The script's assignments are added to variables.
    """
    if not text:
        return
    text = re.sub(r"(?m)(?:^|\s)#.*|[\"']", "", re.split(INTERACTIVE_GUARD, text)[0])
    previous, in_list = "", False
    for word in re.findall(WORD, text):
        in_list = word == "for" or word == "foreach" or in_list and word not in ("do", "end")
        is_read, previous = previous in (".", "\\.", "source", "cat"), word
        if not is_read and "/" not in word and "=" not in word:
            continue
        name, _, word = word.rpartition("=")
        word = expand_word(word, variables)
        if name and "$" not in word:
            variables[name] = word
        if ":" in word:  # a search path
            continue
        if word.startswith("/") and (is_read or "$" not in word):
            for path in expand_braces(word.replace("$", "*")):
                yield path, is_read or in_list or path.rstrip("/").endswith(".d")
        elif is_read and "$" not in word:
            yield os.path.join(variables["HOME"], word), True
            yield os.path.join(folder, word), True
    for tail in re.findall(r"[)`]/(" + WORD + ")", text):  # as in $(dirname "$0")/name
        yield os.path.join(folder, tail), True


def expand_word(word: str, variables: "Dict[str, str]") -> str:
    """Fill in the variables and the home folder. A variable that is not known leaves a dollar sign."""
    if "$" in word:
        word = re.sub(VARIABLE, lambda m: variables.get(m[1] or m[2]) or expand_word(m[3] or "$", variables), word)
    if word.startswith("~/"):
        return variables["HOME"] + word[1:]
    return os.path.expanduser(word)


def expand_braces(word: str) -> "List[str]":
    start, brace, rest = word.partition("{")
    choices, _, end = rest.partition("}")
    return [start + choice + end for choice in choices.split(",")] if brace else [word]


def included_paths(text: str) -> "List[str]":
    """Return what sudoers or a PAM service names: further rules, and files of variables or limits."""
    return re.findall(r'(?m)(?:^[#@]include(?:dir)?\s+|(?:file|conf)\s*=\s*)"?([^\s",]+)', text)
