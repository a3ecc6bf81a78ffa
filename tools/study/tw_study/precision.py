"""How many seeds a study needs for one result's interval to be narrow enough."""

import math
from dataclasses import dataclass

from tw_study.differences import baseline_of, differences_of
from tw_study.estimates import estimates_of
from tw_study.gather import Study, number_in
from tw_study.program import InputError


@dataclass(frozen=True)
class Goal:
    # RESULT, or RESULT:STATISTIC.
    name: str
    half_width: float
    # Whether `half_width` is a share of the mean, which for a difference is the baseline's.
    relative: bool

    def __str__(self) -> str:
        return f"± {100 * self.half_width:g}%" if self.relative else f"± {self.half_width:g}"

    def widest(self, study: Study) -> float:
        """The widest of the points' intervals, in multiples of the goal. Infinite if one has none."""
        estimates = estimates_of(study)
        named = [each for each in estimates if each.is_named(self.name)]
        if not named:
            result = self.name.partition(":")[0]
            known = [f"{result}:{each.statistic}" for each in estimates if each.result == result]
            known = known or [each.result for each in estimates]
            raise InputError(f"--until {self.name}: the model has {', '.join(dict.fromkeys(known)) or 'no results'}")
        means = {each.point: each.mean for each in named}
        widths = []
        for each in differences_of(study, named) if study.baseline else named:
            goal = self.half_width * (abs(means.get(baseline_of(study, each.point)) or 0) if self.relative else 1)
            widths.append(each.half_width / goal if each.half_width is not None and 0 < goal < math.inf else math.inf)
        return max(widths, default=math.inf)


def read_goal(name: str, width: str) -> Goal:
    number = number_in(width.removesuffix("%"))
    if number is None or not 0 < number < math.inf:
        raise InputError(f"--until {name} takes a half-width above 0, such as 0.05 or 2%, not '{width}'")
    return Goal(name, number / 100, True) if width.endswith("%") else Goal(name, number, False)


def next_count(seeds: int, widest: float) -> int:
    """An interval shrinks with the root of the count. The forecast is rough, so the count at most doubles."""
    return max(seeds + 1, math.ceil(seeds * min(2, widest * widest)))
