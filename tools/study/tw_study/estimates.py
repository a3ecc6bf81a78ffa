"""Means over replications with their confidence intervals, and the CSV files of them."""

from __future__ import annotations

import csv
import io
import math
import statistics
from collections.abc import Container
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from scipy.special import stdtrit

from tw_study.gather import Study, number_in
from tw_study.results import MAIN_FIELDS, Results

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
    # Only for a period of a series: the time at which it begins.
    start: float | None = None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.mean is None or self.half_width is None:
            return None
        return self.mean - self.half_width, self.mean + self.half_width

    @property
    def is_main(self) -> bool:
        return self.statistic in MAIN_FIELDS

    def is_named(self, name: str) -> bool:
        return name == f"{self.result}:{self.statistic}" or (name == self.result and self.is_main)


def estimate(point: tuple[str, ...], result: str, statistic: str, values: dict[int, float]) -> Estimate:
    mean = stddev = half_width = None
    if not all(map(math.isfinite, values.values())):
        infinities = {value for value in values.values() if math.isinf(value)}
        mean = infinities.pop() if len(infinities) == 1 else None
    elif values:
        exact = [Fraction(value) for value in values.values()]
        mean = float(statistics.mean(exact))
        if len(exact) > 1:
            # Before Python 3.11, `statistics.stdev` rounds twice, and so may differ in the last digit.
            variance = statistics.variance(exact)
            stddev = float((Decimal(variance.numerator) / variance.denominator).sqrt())
            half_width = float(stdtrit(len(exact) - 1, 0.975)) * stddev / math.sqrt(len(exact))
    return Estimate(point, result, statistic, values, mean, stddev, half_width)


def figures_of(run: Results) -> dict[tuple[str, str], float | None]:
    figures = {
        (name, field): value for name, each in (run.tallies | run.levels).items() for field, value in each.items()
    }
    figures |= {(name, "total"): total for name, total in run.counters.items()}
    figures |= {(name, "ratio"): ratio for name, ratio in run.ratios.items()}
    for name, histogram in run.histograms.items():
        figures |= {(name, bin_name): n for bin_name, n in zip(histogram.bin_names, histogram.counts)}
    return figures


def estimates_of(study: Study) -> list[Estimate]:
    estimates = []
    for point, runs in study.points.items():
        figures = {run.seed: figures_of(run) for run in runs}
        for key in dict.fromkeys(key for each in figures.values() for key in each):
            values = {seed: value for seed, each in figures.items() if (value := each.get(key)) is not None}
            estimates.append(estimate(point, *key, values))
    return estimates


def series_estimates_of(study: Study, fields: Container[str] | None = None) -> list[Estimate]:
    """For each period, from the runs that reached it. `fields` chooses among the statistics."""
    estimates = []
    for point, runs in study.points.items():
        periods: dict[tuple[str, str], dict[float, dict[int, float]]] = {}
        for run in runs:
            for name, series in run.series.items():
                for field, column in series.columns.items():
                    for at, value in enumerate(column if fields is None or field in fields else []):
                        by_seed = periods.setdefault((name, field), {}).setdefault(float(at * series.period), {})
                        by_seed |= {} if value is None else {run.seed: value}
        for key, by_start in periods.items():
            estimates += [replace(estimate(point, *key, values), start=start) for start, values in by_start.items()]
    return estimates


def text_cell(text: str) -> str:
    """Keeps a spreadsheet from taking it for a formula."""
    risky = text.startswith(("\t", "\r")) or text.lstrip(" \t\r\n").startswith(tuple("=+-@"))
    return f"'{text}" if risky and number_in(text) is None else text


def as_csv(study: Study, estimates: list[Estimate], by_period: bool = False) -> str:
    columns = (*COLUMNS[:2], "start", *COLUMNS[2:]) if by_period else COLUMNS
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*(f"option_{name}" if name in columns else text_cell(name) for name in study.varied), *columns])
    for each in estimates:
        labels = [*map(text_cell, (*each.point, each.result, each.statistic)), *([each.start] if by_period else [])]
        writer.writerow([*labels, len(each.values), each.mean, each.stddev, *(each.interval or (None, None))])
    return text.getvalue()
