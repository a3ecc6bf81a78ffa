"""Which results a page draws, and the names of those that it does not."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

from tw_report.charts import MOST_CHARTS, Chart
from tw_study.program import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Section:
    charts: list[Chart]
    # The names of the rest, by the reason.
    not_drawn: dict[str, list[str]]


@dataclass(frozen=True)
class Choice:
    # Those of --chart. With none, all is chosen.
    patterns: list[str]

    def check(self, names: Iterable[str]) -> None:
        """A name may be RESULT:STATISTIC."""
        known = list(dict.fromkeys(names))
        for pattern in self.patterns:
            if not any(fnmatchcase(name, pattern) for name in known):
                results = [name for name in known if ":" not in name]
                raise InputError(f"--chart {pattern} matches nothing; the results are {', '.join(results) or 'none'}")

    def has(self, result: str) -> bool:
        return not self.patterns or any(fnmatchcase(result, pattern) for pattern in self.patterns)

    def names_statistic(self, result: str, statistic: str) -> bool:
        return any(":" in pattern and fnmatchcase(f"{result}:{statistic}", pattern) for pattern in self.patterns)

    def draw(
        self,
        items: Mapping[str, T],
        chart_of: Callable[[str, T], Chart | None],
        is_chosen: Callable[[T], bool] | None = None,
    ) -> Section:
        """`chart_of` gives None for what cannot be drawn. Without `is_chosen`, the items' names are their results'."""
        section = Section([], {})
        for name, item in items.items():
            if not (is_chosen(item) if is_chosen else self.has(name)):
                reason = "--chart does not name them"
            elif len(section.charts) == MOST_CHARTS:
                reason = f"only {MOST_CHARTS} fit; choose with --chart"
            elif chart := chart_of(name, item):
                section.charts.append(chart)
                continue
            else:
                reason = "they have no value, or one too large"
            section.not_drawn.setdefault(reason, []).append(name)
        return section
