"""Paired differences: what an alternative changes, seed by seed, against a baseline."""

import argparse
import math

from tw_study.estimates import Estimate, estimate
from tw_study.gather import Study, number_in
from tw_study.program import InputError


def add_baseline_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--baseline",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="a varied option, and the value to compare its others with, seed by seed",
    )


def read_baseline(given: list[list[str]], grid: dict[str, list[str]]) -> dict[str, str]:
    """With each value spelt as in the grid."""
    baseline = {}
    for name, value in given:
        if name not in grid:
            raise InputError(f"--baseline {name}: the study varies {', '.join(grid) or 'nothing'}")
        if name in baseline:
            raise InputError(f"--baseline {name} is given twice")
        number = number_in(value)
        same = (
            [value] if value in grid[name] else [x for x in grid[name] if number is not None and number_in(x) == number]
        )
        if not same:
            raise InputError(f"--baseline {name} {value}: its values are {', '.join(grid[name])}")
        baseline[name] = same[0]
    if baseline and all(len(grid[name]) == 1 for name in baseline):
        raise InputError("--baseline needs another value to compare with")
    return baseline


def choose_baseline(study: Study, given: list[list[str]]) -> None:
    """In place of the plan's, if any is given."""
    if given:
        grid = {name: list(dict.fromkeys(point[at] for point in study.points)) for at, name in enumerate(study.varied)}
        study.baseline = read_baseline(given, grid)


def baseline_of(study: Study, point: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(study.baseline.get(name, value) for name, value in zip(study.varied, point))


def differences_of(study: Study, estimates: list[Estimate]) -> list[Estimate]:
    """Each point's figures less its baseline's, over the seeds for which both are finite."""
    found = {(each.point, each.result, each.statistic): each.values for each in estimates}
    differences = []
    for each in estimates:
        if (base := baseline_of(study, each.point)) == each.point:
            continue
        theirs = found.get((base, each.result, each.statistic), {})
        paired = {
            seed: value - theirs[seed]
            for seed, value in each.values.items()
            if seed in theirs and math.isfinite(value) and math.isfinite(theirs[seed])
        }
        differences.append(estimate(each.point, each.result, each.statistic, paired))
    return differences
