"""Finds a study's finished runs, and groups them by their options."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

from tw_study.plan import PLAN_FILE, Replication, read_plan
from tw_study.program import InputError
from tw_study.results import Results, option_text, read_results


@dataclass
class Study:
    varied: list[str]
    # By the values of the varied options.
    points: dict[tuple[str, ...], list[Results]]
    # A line for each run that is missing, and why.
    left_out: list[str]
    # Some of the varied options, with the values that the others are compared with.
    baseline: dict[str, str]

    @property
    def runs(self) -> list[Results]:
        return [run for runs in self.points.values() for run in runs]


def finished(folder: Path) -> Results | str:
    """The results in a run's folder, or why there are none to use."""
    if not (folder / "results.json").exists():
        return f"{folder} has no results"
    try:
        results = read_results(folder / "results.json")
    except InputError as error:
        return str(error)
    return results if results.complete else f"{folder}: the outcome is {results.outcome}"


def finished_as_planned(study: Path, replication: Replication) -> Results | str:
    folder = study / replication.name
    return finished(folder) if replication.is_stamped(study) else f"{folder} has not succeeded with these options"


def options_of(run: Results, end_times_differ: bool = False) -> dict[str, str]:
    """All that the results file tells of the options that change the answer."""
    engine: dict[str, object] = {"warmup": run.warmup} | ({"end-time": run.end_time} if end_times_differ else {})
    engine |= {"branch": run.branch.origin} if run.branch else {}
    named = {f"tw-{name}" if name in run.parameters else name: option_text(value) for name, value in engine.items()}
    return run.parameters | named


def number_in(text: str) -> float | None:
    try:
        return None if math.isnan(number := float(text)) else number
    except ValueError:
        return None


def infer_points(runs: list[Results]) -> list[tuple[dict[str, str], Results]]:
    # Where a run drains or stops, its end time is a result and not an option.
    end_times = {run.end_time for run in runs if run.outcome == "end-time"}
    if len(end_times) > 1 and any(run.outcome != "end-time" for run in runs):
        raise InputError("the runs have different end times and some ended early, so they cannot be grouped")
    options = [options_of(run, len(end_times) > 1) for run in runs]
    names = dict.fromkeys(name for each in options for name in each)
    varied = [name for name in names if len({each.get(name) for each in options}) > 1]
    points = [{name: each.get(name, "") for name in varied} for each in options]
    return sorted(
        zip(points, runs),
        key=lambda pair: ([(number_in(value) or 0, value) for value in pair[0].values()], pair[1].seed),
    )


def gather(study: Path) -> Study:
    """The runs in the folder's plan; or, without one, all that are below it."""
    if not study.is_dir():
        raise InputError(f"there is no folder {study}")
    baseline: dict[str, str] = {}
    if (study / PLAN_FILE).exists():
        plan, baseline = read_plan(study)
        found = [finished_as_planned(study, each) for each in plan]
        placed = [(each.point, run) for each, run in zip(plan, found) if isinstance(run, Results)]
    else:
        folders = {file.parent for file in study.rglob("results.json")}
        folders |= {folder for folder in study.rglob("seed-*") if folder.is_dir()}
        found = [finished(folder) for folder in sorted(folders)]
        placed = infer_points([run for run in found if isinstance(run, Results)])

    varied = list(placed[0][0]) if placed else []
    gathered = Study(varied, {}, [why for why in found if isinstance(why, str)], baseline)
    seen: dict[tuple[tuple[str, ...], int], Results] = {}
    for point, run in placed:
        values, first = tuple(point[name] for name in varied), placed[0][1]
        if run.model != first.model:
            raise InputError(f"{first.path} is of the model {first.model}, but {run.path} of {run.model}")
        # A copy is no new evidence, and would make the intervals too narrow.
        if (twin := seen.setdefault((values, run.seed), run)) is not run:
            raise InputError(f"{twin.path} and {run.path} have the same options and seed")
        gathered.points.setdefault(values, []).append(run)
        other = gathered.points[values][0]
        if len({each.branch.origin if each.branch else None for each in (other, run)}) > 1:
            raise InputError(f"{other.path} and {run.path} branch from different states: the snapshot was saved again")
    return gathered
