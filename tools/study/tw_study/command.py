"""Checks the model's command before a study starts it."""

from __future__ import annotations

import re
import shutil
import subprocess

from tw_study.program import InputError

HELP_TIMEOUT_S = 60
# The engine's options that a study cannot take, and why.
RESERVED = {
    "seed": "a study gives each run a seed from --seeds",
    "out": "a study gives each run a folder",
    **dict.fromkeys(("help", "version"), "nothing would run"),
    **dict.fromkeys(("json", "trace", "timeline", "save-placement"), "every run would write the same file"),
    **dict.fromkeys(("snapshot", "snapshot-every", "snapshot-at"), "a snapshot belongs to one run"),
    "resume": "a snapshot belongs to one run; tw-study run --from branches from it",
}


def find_program(name: str) -> str:
    if found := shutil.which(name):
        return found
    hint = f"; did you mean ./{name}?" if "/" not in name and shutil.which(f"./{name}") else ""
    raise InputError(f"there is no program {name}{hint}")


def is_the_models_own(name: str, command: list[str]) -> bool:
    """Where a model has taken the name of an engine's option, the help lists the engine's as --tw-NAME."""
    try:
        asked = subprocess.run(
            [*command, "--tw-help"], stdin=subprocess.DEVNULL, capture_output=True, timeout=HELP_TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return re.search(rf"^ +--tw-{name}\s", asked.stdout.decode(errors="replace"), re.MULTILINE) is not None


def check_options(command: list[str], grid: dict[str, list[str]], has_parent: bool) -> None:
    reserved = RESERVED | ({"branch": "--from names the snapshot"} if has_parent else {})
    fixed = {word[2:].partition("=")[0] for word in command[1:] if word.startswith("--")}
    for name in sorted(fixed | set(grid)):
        reason = reserved.get(name.removeprefix("tw-"))
        if reason and (name.startswith("tw-") or not is_the_models_own(name, command)):
            raise InputError(f"leave out --{name}: {reason}")
        if name in fixed and name in grid:
            raise InputError(f"--{name} is both varied and given after the model")
    for name, values in grid.items():
        if len(set(values)) < len(values):
            raise InputError(f"--vary {name} repeats a value")
