"""Reads and checks a run's results file."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tw_study.program import InputError

T = TypeVar("T")

FORMAT = 1
TALLY_FIELDS = ("count", "mean", "stddev", "min", "max", "p50", "p90", "p99")
LEVEL_FIELDS = ("mean", "final")
PERIOD_FIELDS = ("total", "ratio", "count", "mean", "min", "max", "final")
# What stands for a counter, a ratio, and a tally or a level, where there is room for one figure.
MAIN_FIELDS = ("total", "ratio", "mean")
SERIES = ("wall_seconds", "gvt", "committed", "processed")
TIME_PARTS = ("useful", "undone", "engine", "waiting", "asleep")
HELD_BACK_REASONS = ("window", "memory", "credit", "output", "pause", "no_events")
ENGINE_FIELDS = (
    *("committed", "processed", "wall_seconds", "event_rate", "efficiency", "rollbacks", "peak_rss_bytes"),
    *("abandoned", "suspended", "resumed", "faults_contained", "peek_hits", "ticks", "ipis_sent", "ipis_skipped"),
)


@dataclass(frozen=True)
class Value:
    """A part of a JSON document that knows where it is, so that a complaint can say so."""

    content: Any
    place: str = ""

    def expect(self, kind: type[T], description: str) -> T:
        if not isinstance(self.content, kind):
            raise self.wrong(description)
        return self.content

    def wrong(self, description: str) -> ValueError:
        return ValueError(f"{self.place or 'it'} should be {description}, not {json.dumps(self.content)[:40]}")

    def __getitem__(self, key: str) -> Value:
        place = f"{self.place}.{key}".lstrip(".")
        if key not in self.expect(dict, "an object"):
            raise ValueError(f"{place} is missing")
        return Value(self.content[key], place)

    def members(self) -> dict[str, Value]:
        return {key: self[key] for key in self.expect(dict, "an object")}

    def each(self, read: Callable[[Value], T]) -> list[T]:
        return [read(Value(item, f"{self.place}[{at}]")) for at, item in enumerate(self.expect(list, "a list"))]

    def text(self) -> str:
        return self.expect(str, "text")

    def finite(self) -> float:
        if type(self.content) not in (int, float) or not abs(self.content) <= 1.7976931348623157e308:
            raise self.wrong("a number")
        number: float = self.content
        return number

    def share(self) -> float:
        if not 0 <= self.finite() <= 1:
            raise self.wrong("from 0 to 1")
        return self.finite()

    def real(self) -> float:
        return float(self.content) if self.content in ("inf", "-inf") else self.finite()

    def real_or_none(self) -> float | None:
        return None if self.content is None else self.real()

    def whole(self) -> int:
        """One beyond 64 bits is written as text."""
        if isinstance(self.content, str) and self.content.removeprefix("-").isdecimal() and len(self.content) < 42:
            return int(self.content)
        if self.finite() != math.trunc(self.content):
            raise self.wrong("a whole number")
        return int(self.content)


@contextmanager
def document(path: Path, kind: str, known_format: int) -> Iterator[Value]:
    """The file's JSON. What goes wrong in the block is reported as a fault of the file."""
    try:
        root = Value(json.loads(path.read_bytes()))
        if root["format"].whole() != known_format:
            raise ValueError(f"it has format {root['format'].content}, and this release reads {known_format}")
        yield root
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not {kind}: {error}") from None


@dataclass(frozen=True)
class Worker:
    rank: int
    index: int
    seconds: dict[str, float]
    seconds_held_back: dict[str, float]  # By reason; empty in the files of release 0.1.
    load: list[float]  # Empty in the files of release 0.1.


@dataclass(frozen=True)
class RollbackCause:
    lp: int
    lp_type: str
    rollbacks: int


@dataclass(frozen=True)
class Move:
    wall_seconds: float
    gvt: float
    kind: str
    reason: str
    rank: int | None  # Only for a move within a rank.
    active: int  # That rank's active workers afterwards, or else the ranks awake.


@dataclass(frozen=True)
class Placement:
    awake_ranks: int
    between_workers: float
    between_ranks: float
    load_bin_seconds: float
    moves: list[Move]


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    counts: list[int]  # The first is of what lay below every edge.

    @property
    def bin_names(self) -> list[str]:
        bounds = ["-inf", *map(option_text, self.edges), "inf"]
        return [f"bin [{low}, {high})" for low, high in zip(bounds, bounds[1:])]


@dataclass(frozen=True)
class Series:
    period: float
    # By field, or by the name of a histogram's bin: a figure for each period.
    columns: dict[str, list[float | None]]

    @property
    def main_field(self) -> str:
        return next(field for field in MAIN_FIELDS if field in self.columns)


@dataclass(frozen=True)
class Branch:
    parent: str
    time: float
    digest: str
    # What was, if anything, and what is.
    changes: dict[str, tuple[str | None, str]]

    @property
    def origin(self) -> str:
        """The same for every branch of one saved state, wherever that lies."""
        return f"{self.digest} at {option_text(self.time)}"


@dataclass(frozen=True)
class Results:
    path: Path
    model: str
    version: str
    seed: int
    warmup: float
    parameters: dict[str, str]
    outcome: str
    end_time: float
    digest: str
    branch: Branch | None
    counters: dict[str, int]
    tallies: dict[str, dict[str, float | None]]
    levels: dict[str, dict[str, float | None]]
    ratios: dict[str, float | None]
    histograms: dict[str, Histogram]
    series: dict[str, Series]
    layout: dict[str, str]
    engine: dict[str, float]
    percentiles: dict[str, list[float]]
    progress: dict[str, list[float]]
    workers: list[Worker]
    rollback_causes: list[RollbackCause]
    placement: Placement | None  # None in the files of release 0.1.

    @property
    def complete(self) -> bool:
        return self.outcome in ("end-time", "drained", "stopped")


def option_text(value: Any) -> str:
    """As it would be typed."""
    if isinstance(value, list):
        return ",".join(map(option_text, value))
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def kind_of(result: Value) -> str:
    if not isinstance(result.content, dict):
        return "counter"
    return "ratio" if "ratio" in result.content else "level" if "final" in result.content else "tally"


def read_fields(result: Value, fields: tuple[str, ...]) -> dict[str, float | None]:
    return {field: result[field].real_or_none() for field in fields}


def read_counts(counts: Value, edges: list[float]) -> list[int]:
    if len(found := counts.each(Value.whole)) != len(edges) + 1 or min(found) < 0:
        raise counts.wrong(f"{len(edges) + 1} counts")
    return found


def read_histogram(histogram: Value) -> Histogram:
    edges = histogram["edges"].each(Value.finite)
    if not edges or any(low >= high for low, high in zip(edges, edges[1:])):
        raise histogram["edges"].wrong("ascending numbers")
    return Histogram(edges, read_counts(histogram["counts"], edges))


def read_series(series: Value, histogram: Histogram | None) -> Series:
    if series["period"].finite() <= 0:
        raise series["period"].wrong("a time above 0")
    columns: dict[str, list[float | None]] = {
        field: column.each(Value.whole if field in ("total", "count") else Value.real_or_none)
        for field, column in series.members().items()
        if field in PERIOD_FIELDS
    }
    if histogram:
        periods = series["bins"].each(lambda counts: read_counts(counts, histogram.edges))
        columns |= {name: [counts[at] for counts in periods] for at, name in enumerate(histogram.bin_names)}
    lengths = {len(column) for column in columns.values()}
    if len(lengths) != 1 or 0 in lengths or columns.keys().isdisjoint(MAIN_FIELDS):
        raise series.wrong("lists of one length, with a total, a ratio or a mean")
    return Series(series["period"].finite(), columns)


def read_branch(branch: Value) -> Branch:
    changes = {
        what: (None if each["from"].content is None else each["from"].text(), each["to"].text())
        for what, each in branch["changes"].members().items()
    }
    return Branch(branch["parent"].text(), branch["time"].finite(), branch["digest"].text(), changes)


def read_percentiles(values: Value) -> list[float]:
    if len(percentiles := values.each(Value.finite)) not in (0, 101):
        raise values.wrong("101 numbers or none")
    return percentiles


def read_progress(progress: Value) -> dict[str, list[float]]:
    series = {name: progress[name].each(Value.finite) for name in SERIES}
    if len({len(each) for each in series.values()}) != 1 or not series["gvt"]:
        raise progress.wrong("series of one length")
    return series


def read_worker(worker: Value) -> Worker:
    seconds = {part: worker[f"{part}_seconds"].finite() for part in TIME_PARTS}
    reasons = HELD_BACK_REASONS if "seconds_held_back" in worker.members() else ()
    held_back = {reason: worker["seconds_held_back"][reason].finite() for reason in reasons}
    load = worker["load"].each(Value.share) if "load" in worker.members() else []
    return Worker(worker["rank"].whole(), worker["worker"].whole(), seconds, held_back, load)


def read_move(move: Value) -> Move:
    rank = move["rank"].whole() if move["kind"].text() == "groups" else None
    active = move["awake_ranks" if rank is None else "active_workers"].whole()
    when = move["wall_seconds"].finite(), move["gvt"].finite()
    return Move(*when, move["kind"].text(), move["reason"].text(), rank, active)


def read_placement(placement: Value) -> Placement:
    if not 0 < (bin_seconds := placement["load_bin_seconds"].finite()) < 1e10:
        raise placement["load_bin_seconds"].wrong("a time above 0")
    shares = placement["between_workers"].share(), placement["between_ranks"].share()
    return Placement(placement["awake_ranks"].whole(), *shares, bin_seconds, placement["moves"].each(read_move))


def read_cause(cause: Value) -> RollbackCause:
    return RollbackCause(cause["lp"].whole(), cause["lp_type"].text(), cause["rollbacks"].whole())


def read_results(path: Path) -> Results:
    with document(path, "a results file", FORMAT) as root:

        def results(kind: str) -> list[tuple[str, Value]]:
            return [(name, each) for name, each in root["results"].members().items() if kind_of(each) == kind]

        def members_if_any(field: str) -> dict[str, Value]:
            """The files of release 0.1 lack it."""
            return root[field].members() if field in root.members() else {}

        histograms = {name: read_histogram(each) for name, each in members_if_any("histograms").items()}
        return Results(
            path=path,
            model=root["model"].text(),
            version=root["version"].text(),
            seed=root["seed"].whole(),
            warmup=root["warmup"].real(),
            parameters={name: option_text(each.content) for name, each in root["parameters"].members().items()},
            outcome=root["outcome"].text(),
            end_time=root["end_time"].real(),
            digest=root["digest"].text(),
            branch=read_branch(root["branch"]) if "branch" in root.members() else None,
            counters={name: each.whole() for name, each in results("counter")},
            tallies={name: read_fields(each, TALLY_FIELDS) for name, each in results("tally")},
            levels={name: read_fields(each, LEVEL_FIELDS) for name, each in results("level")},
            ratios={name: each["ratio"].real_or_none() for name, each in results("ratio")},
            histograms=histograms,
            series={name: read_series(each, histograms.get(name)) for name, each in members_if_any("series").items()},
            layout={name: option_text(each.content) for name, each in root["layout"].members().items()},
            engine={name: root["engine"][name].finite() for name in ENGINE_FIELDS},
            percentiles={name: read_percentiles(each) for name, each in root["percentiles"].members().items()},
            progress=read_progress(root["progress"]),
            workers=root["workers"].each(read_worker),
            rollback_causes=root["rollback_causes"].each(read_cause),
            placement=read_placement(root["placement"]) if "placement" in root.members() else None,
        )
