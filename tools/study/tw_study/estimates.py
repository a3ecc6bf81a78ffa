"""Means over replications with their confidence intervals, and the CSV file of them."""

import csv
import io
import math
import statistics
from dataclasses import dataclass
from fractions import Fraction

from scipy.special import stdtrit

from tw_study.gather import Study, number_in
from tw_study.results import Results

COLUMNS = ("result", "statistic", "runs", "mean", "stddev", "ci95_low", "ci95_high")


@dataclass(frozen=True)
class Estimate:
    point: tuple[str, ...]
    result: str
    statistic: str
    # By seed, from the runs that have it: an empty tally has no mean.
    values: dict[int, float]
    mean: float | None
    stddev: float | None
    half_width: float | None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.mean is None or self.half_width is None:
            return None
        return self.mean - self.half_width, self.mean + self.half_width

    @property
    def is_main(self) -> bool:
        return self.statistic in ("total", "mean")


def estimate(point: tuple[str, ...], result: str, statistic: str, values: dict[int, float]) -> Estimate:
    mean = stddev = half_width = None
    if not all(map(math.isfinite, values.values())):
        mean = math.inf
    elif values:
        exact = [Fraction(value) for value in values.values()]
        mean = float(statistics.mean(exact))
        if len(exact) > 1:
            try:
                stddev = float(statistics.stdev(exact))
            except OverflowError:
                stddev = math.inf
            half_width = float(stdtrit(len(exact) - 1, 0.975)) * stddev / math.sqrt(len(exact))
    return Estimate(point, result, statistic, values, mean, stddev, half_width)


def figures_of(run: Results) -> dict[tuple[str, str], float | None]:
    tallied = {(name, field): value for name, tally in run.tallies.items() for field, value in tally.items()}
    return tallied | {(name, "total"): total for name, total in run.counters.items()}


def estimates_of(study: Study) -> list[Estimate]:
    estimates = []
    for point, runs in study.points.items():
        figures = {run.seed: figures_of(run) for run in runs}
        for key in dict.fromkeys(key for each in figures.values() for key in each):
            values = {seed: value for seed, each in figures.items() if (value := each.get(key)) is not None}
            estimates.append(estimate(point, *key, values))
    return estimates


def text_cell(text: str) -> str:
    """Keeps a spreadsheet from taking it for a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip(" \t\r\n").startswith(tuple("=+-@"))
    return f"'{text}" if risky and number_in(text) is None else text


def as_csv(study: Study, estimates: list[Estimate]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*(f"option_{name}" if name in COLUMNS else text_cell(name) for name in study.varied), *COLUMNS])
    for each in estimates:
        labels = map(text_cell, (*each.point, each.result, each.statistic))
        writer.writerow([*labels, len(each.values), each.mean, each.stddev, *(each.interval or (None, None))])
    return text.getvalue()
