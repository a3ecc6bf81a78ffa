"""How the benchmarks take their figures, and the tables that hold them."""

import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TypeVar

from builds import Installed, our_program
from harness import ENVIRONMENT, Layout, Run, run

Cell = str | float | None
Sample = TypeVar("Sample")
TIMEOUT_S = 900
# The column of our speed in multiples of the other build's.
AGAINST = "Against the other build"


@dataclass
class PairedRun(Run):
    """A run of ours, with the other build's run of the same command in the same round."""

    other: Run


@dataclass(frozen=True)
class Plan:
    """What the command line chose."""

    rounds: int | None
    scale: float
    ross: Path | None
    root_sim: Path | None
    other: Installed | None = None
    cimba: Path | None = None

    def contender(self, name: str, layout: Layout, options: str) -> Callable[[], Run]:
        """Runs our program of that name and, if there is another build, that build's as well."""
        ours = contender(our_program(name), layout, options)
        return paired(ours, contender(self.other.program(name), layout, options)) if self.other else ours


@dataclass
class Table:
    title: str
    rows: list[dict[str, Cell]] = field(default_factory=list)

    def markdown(self) -> str:
        headers = list(dict.fromkeys(header for row in self.rows for header in row))
        lines = [headers, ["---"] * len(headers), *([shown(row.get(key)) for key in headers] for row in self.rows)]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def shown(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"


def interleave(contenders: Mapping[str, Callable[[], Sample]], rounds: int) -> dict[str, list[Sample]]:
    """Runs each contender once a round, so that a drift in the machine's speed touches all alike."""
    samples: dict[str, list[Sample]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name in reversed(list(contenders)) if number % 2 else contenders:
            samples[name].append(contenders[name]())
    return samples


def median_ratio(ours: Iterable[float], theirs: Iterable[float]) -> float:
    """The median over the rounds of the ratio within each."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def figures(runs: Iterable[Run], name: str) -> list[float]:
    return [each.engine[name] for each in runs]


def median(runs: Iterable[Run], name: str) -> float:
    return statistics.median(figures(runs, name))


def rate_ratio(ours: Iterable[Run], theirs: Iterable[Run]) -> float:
    return median_ratio(figures(ours, "event_rate"), figures(theirs, "event_rate"))


def contender(model: Path, layout: Layout, options: str) -> Callable[[], Run]:
    return lambda: run(model, layout.with_defaults(), options, timeout=TIMEOUT_S)


def require_one_answer(first: Run, *others: Run) -> None:
    """A speed counts only if the answer is the same."""
    for each in others:
        if (each.answer, each.stdout) != (first.answer, first.stdout):
            raise SystemExit(f"bench: these give different answers:\n  {first.command}\n  {each.command}")


def paired(ours: Callable[[], Run], theirs: Callable[[], Run]) -> Callable[[], Run]:
    """Each call runs both, and they take turns to go first."""
    calls = count()

    def run_both() -> Run:
        if next(calls) % 2:
            other, own = theirs(), ours()
        else:
            own, other = ours(), theirs()
        require_one_answer(own, other)
        return PairedRun(**vars(own), other=other)

    return run_both


def against(runs: Sequence[Run]) -> dict[str, Cell]:
    """The cell that compares these runs with the other build's; none if there is no other build."""
    others = [each.other for each in runs if isinstance(each, PairedRun)]
    return {AGAINST: rate_ratio(runs, others)} if others else {}


def compare(contenders: Mapping[str, Callable[[], Run]], rounds: int) -> dict[str, list[Run]]:
    """Interleaves runs of one simulation."""
    samples = interleave(contenders, rounds)
    require_one_answer(*(each for runs in samples.values() for each in runs))
    return samples


def lasting(seconds: float, model: Path, layout: Layout, options: str) -> str:
    """`options` with the end time at which a run takes about `seconds`."""
    end_time = 0.25
    while True:
        engine = run(model, layout.with_defaults(), f"{options} --end-time {end_time}", timeout=TIMEOUT_S).engine
        if engine["wall_seconds"] >= seconds / 6 and engine["committed"] >= 50:
            return f"{options} --end-time {end_time * max(0.5, seconds / engine['wall_seconds']):.3g}"
        end_time *= 4


def output_of(command: Sequence[object]) -> str:
    """Runs in a scratch folder, as other simulators leave files behind."""
    words = [str(word) for word in command]
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.check_output(words, cwd=scratch, env=ENVIRONMENT, text=True, timeout=TIMEOUT_S)
