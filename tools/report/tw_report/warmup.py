"""Suggests a warm-up from a series by MSER-5, the marginal standard error rule on batches of five periods."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tw_study.figures import figure

BATCH = 5
LEAST_BATCHES = 10


@dataclass(frozen=True)
class Advice:
    series: str
    suggestion: str
    remark: str


def settling_time(period: float, values: Sequence[float | None]) -> float | None:
    """Infinite if the series has not settled by its middle, and None if it has too few periods to tell."""
    # The last period may be short, and holds what `finish` added.
    usable = [each if each is not None and math.isfinite(each) else None for each in values[:-1]]
    scale = max((abs(each) for each in usable if each), default=1)
    batches = [
        (first, fmean(present))
        for first in range(0, len(usable) - BATCH + 1, BATCH)
        if (present := [each / scale for each in usable[first : first + BATCH] if each is not None])
    ]
    if len(batches) < LEAST_BATCHES:
        return None
    # Welford's update, from the end backward, gives the sum of squares of every tail in one pass.
    mean = squares = 0.0
    # A short tail may agree by chance, so no more than half is dropped.
    most_dropped = len(batches) // 2
    errors = []
    for kept, (_, value) in enumerate(reversed(batches), 1):
        step = value - mean
        mean += step / kept
        squares += step * (value - mean)
        if len(batches) - kept <= most_dropped:
            errors.append((squares / kept**2, len(batches) - kept))
    _, dropped = min(errors)
    return batches[dropped][0] * period if dropped < most_dropped else math.inf


def advise(series: str, settled: list[tuple[float | None, float]]) -> Advice:
    """From the settling time and the warm-up at each point. The slowest decides."""
    times = [(time, warmup) for time, warmup in settled if time is not None]
    if any(math.isinf(time) for time, _ in times):
        return Advice(series, "–", "It has not settled by the middle of the run. Run for longer.")
    if len(times) < len(settled):
        return Advice(series, "–", f"It needs more than {BATCH * LEAST_BATCHES} periods with a value.")
    too_short = any(warmup < time for time, warmup in times)
    remark = "The warm-up was shorter, so the results may be biased." if too_short else "The warm-up covers it."
    return Advice(series, figure(max(time for time, _ in times)), remark)
