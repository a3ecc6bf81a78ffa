"""What a release promises, read off its programs, and the rule by which a later build keeps the promise."""

import hashlib
import json
import math
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import SEQUENTIAL, Layout, execute, run, runnable

RELEASE = Path(__file__).parent / "0.1"
MODELS = ["tw-phold", "tw-phold-hooks", "tw-pcs", "tw-datastore", "tw-traffic"]
COMMANDS = [*MODELS, "tw-calibrate", "tw-report", "tw-study", "tw-study run", "tw-study gather"]
FIELDS_RUN = "--cells 8 --cells-per-lp 1 --channels 20 --end-time 500 --load-sharing off"
STUDY = ["--seeds", "2", "--vary", "lps", "2", "3", "--jobs", "1", "--", "./model", "--end-time", "5"]
CALIBRATION = ["--interrupts", "signal", "--overhead-percent", "5", "--rounds", "1"]


def losses(then: Any, now: Any, place: str = "") -> Iterator[str]:
    """What `now` has dropped or changed. An object may gain members."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            if key in now:
                yield from losses(value, now[key], f"{place}/{key}")
            else:
                yield f"{place}/{key} is gone"
    elif then != now:
        yield f"{place} was {then!r}, and is {now!r}"


def describe_flag(words: str) -> dict[str, Any]:
    """From a flag's entry in the help, which CLI11, argparse or the engine wrote."""
    described: dict[str, Any] = {}
    if choices := re.search(r"\(one of ([^;)]+)|TEXT:\{([^}]+)", words):
        described["choices"] = dict.fromkeys(re.split(", ?", choices[1] or choices[2]), True)
    if default := re.search(r"[(;] ?default:? ([^ )]+)\)$|^\S+(?: in \[.*?\])?(?:=| \[)([^]\s]+)", words):
        described["default"] = default[1] or default[2]
    if limits := re.search(r"(?:from|in \[) ?(-?\d\S*) (?:to|-) ([\d.e+]+)|\((?:at least|above) (-?[\d.]+)", words):
        described["range"] = [limits[1] or limits[3], limits[2] or "inf"]
    return described


def flags_of(folder: Path, command: str) -> dict[str, dict[str, Any]]:
    name, *task = command.split()
    done = execute([runnable(folder / name), *task, "--help"])
    assert done.returncode == 0, done.stderr
    entries = re.findall(r"^ {2,10}(-[\w-]+(?:(?: [A-Z]+)?, *-[\w-]+)?)(.*(?:\n {11,}.*)*)", done.stdout, re.MULTILINE)
    return {
        flag: describe_flag(" ".join(words.split()))
        for names, words in entries
        for flag in re.findall(r"-[\w-]+", names)
    }


def flag_losses(then: dict[str, dict[str, Any]], now: dict[str, dict[str, Any]]) -> Iterator[str]:
    """A range may widen."""
    for flag, described in then.items():
        yield from losses({flag: {key: value for key, value in described.items() if key != "range"}}, now)
        low, high = map(float, described.get("range", (-math.inf, math.inf)))
        new_low, new_high = map(float, now.get(flag, {}).get("range", (-math.inf, math.inf)))
        if new_low > low or new_high < high:
            yield f"/{flag} took {low:g} to {high:g}, and takes {new_low:g} to {new_high:g}"


def types_of(value: Any) -> Any:
    """The names of a JSON value's types. A list becomes the types of its first item."""
    if isinstance(value, dict):
        return {key: types_of(each) for key, each in value.items()}
    if isinstance(value, list):
        return {"[]": types_of(value[0])} if value else {}
    return type(value).__name__


def fields_of(folder: Path, layout: Layout) -> Any:
    report = run(runnable(folder / "tw-pcs"), layout, FIELDS_RUN).report
    # Timing decides whether it has an entry. programs/test_debugging.py forces one, and holds its fields.
    report["rollback_causes"].clear()
    return types_of(report)


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def answer_of(model: Path, options: str, layout: Layout = SEQUENTIAL) -> dict[str, Any]:
    """All that a run gives and that no layout or mode may change."""
    with tempfile.TemporaryDirectory() as out:
        done = run(model, layout.with_defaults(), f"{options.format(release=RELEASE, out=out)} --out {out}")
        tables = {file.name: fingerprint(file.read_bytes()) for file in sorted(Path(out).glob("*.csv"))}
    percentiles = {name: fingerprint(json.dumps(each).encode()) for name, each in done.report["percentiles"].items()}
    parameters = json.loads(json.dumps(done.report["parameters"]).replace(str(RELEASE), "{release}"))
    given = {key: done.report[key] for key in ("format", "model", "seed", "warmup")} | {"parameters": parameters}
    return given | done.answer | {"percentiles": percentiles, "text": done.stdout, "tables": tables}


def calibrated_options(folder: Path) -> tuple[str, dict[str, bool]]:
    """The config file that tw-calibrate prints, and its keys."""
    done = execute([runnable(folder / "tw-calibrate"), *CALIBRATION])
    assert done.returncode == 0, done.stderr
    return done.stdout, dict.fromkeys(re.findall(r"^([\w-]+) *=", done.stdout, re.MULTILINE), True)
