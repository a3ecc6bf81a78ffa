"""Runs tw-predict, and compares its runs."""

import json
import os
import statistics
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from harness import BUILD

PREDICT = BUILD / "tests/projection/tw-predict"
TIMEOUT_S = 900

Inputs = Mapping[str, object]
Figures = dict[str, Any]


def predict(inputs: Inputs) -> Figures:
    command = [str(PREDICT), *(f"{name}={value}" for name, value in inputs.items())]
    return dict(json.loads(subprocess.check_output(command, timeout=TIMEOUT_S)))


def predict_all(runs: Iterable[Inputs], predictor: Callable[[Inputs], Figures] = predict) -> list[Figures]:
    """Time is virtual, so runs cannot disturb one another."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(predictor, runs))


def predict_modes(
    inputs: Inputs, modes: Sequence[str], seeds: int, predictor: Callable[[Inputs], Figures] = predict
) -> dict[str, list[Figures]]:
    """Each seed without preemption and in each of `modes`. A speed counts only if the answer is the same."""
    runs = {
        mode: predict_all(({**inputs, "preempt": mode, "seed": seed + 1} for seed in range(seeds)), predictor)
        for mode in dict.fromkeys(("off", *modes))
    }
    for mode, its in runs.items():
        if [each["digest"] for each in its] != [each["digest"] for each in runs["off"]]:
            raise SystemExit(f"project: preempt={mode} changes the answer of {inputs}")
    return runs


def ratio(runs: Sequence[Figures], part: str, whole: str) -> float:
    return float(sum(each[part] for each in runs) / max(sum(each[whole] for each in runs), 1e-12))


@dataclass(frozen=True)
class Gain:
    """How much faster events commit, in per cent: the mean over the seeds, and its standard error."""

    mean: float
    error: float

    def __str__(self) -> str:
        return f"{self.mean:+.1f} ± {self.error:.1f}%"


def gain(runs: Sequence[Figures], without: Sequence[Figures]) -> Gain:
    gains = [100 * (off["wall_seconds"] / on["wall_seconds"] - 1) for on, off in zip(runs, without, strict=True)]
    return Gain(statistics.mean(gains), statistics.stdev(gains) / len(gains) ** 0.5)
