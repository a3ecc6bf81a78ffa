"""The curves of a study."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from matplotlib.ticker import MaxNLocator

from tw_report import breakdowns, charts
from tw_report.charts import Chart, finish, label, new_axes
from tw_report.choice import Choice
from tw_study.differences import differences_of
from tw_study.estimates import Estimate, estimates_of
from tw_study.figures import with_error
from tw_study.gather import Study, number_in, options_of

MARKERS = "os^D"
MOST_CURVES = len(charts.PALETTE) * len(MARKERS)


def replications(estimate: Estimate, title: str) -> Chart:
    """For a study that varies nothing."""
    axes = new_axes("replication", estimate.statistic)
    if estimate.interval:
        axes.axhspan(*estimate.interval, color=charts.BLUE, alpha=0.12, linewidth=0)
    axes.axhline(estimate.mean, color=charts.BLUE)
    values = [float(value) for value in estimate.values.values()]
    axes.plot(range(1, len(values) + 1), values, "o", color=charts.INK, markersize=3.5)
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    return finish(axes, title, with_error(estimate.mean, estimate.half_width))


def curves(study: Study, estimates: list[Estimate], title: str, are_differences: bool) -> Chart:
    """Along the option with most values, with a curve for each setting of the others."""
    values = [list(dict.fromkeys(column)) for column in zip(*study.points)]
    along = max(range(len(values)), key=lambda option: len(values[option]))
    numbers = {text: number for text in values[along] if (number := number_in(text)) is not None}
    numeric = len(numbers) == len(values[along]) and all(abs(x) < charts.LARGEST_DRAWN for x in numbers.values())
    places = numbers if numeric else {text: float(at) for at, text in enumerate(values[along])}

    groups: dict[str, list[Estimate]] = {}
    for each in sorted(estimates, key=lambda each: places[each.point[along]]):
        others = [f"{name} {each.point[at]}" for at, name in enumerate(study.varied) if at != along]
        groups.setdefault(", ".join(others), []).append(each)
    shown = dict(list(groups.items())[:MOST_CURVES])

    columns = 2 if max(map(len, shown)) <= 20 else 1
    legend_rows = math.ceil(len(shown) / columns) if len(values) > 1 else 0
    axes = new_axes(study.varied[along], estimates[0].statistic, 2.3 + 0.18 * legend_rows)
    if are_differences:
        axes.axhline(0, color=charts.MUTED, linewidth=0.8)
    handles = []
    for at, group in enumerate(shown.values()):
        lap, colour = divmod(at, len(charts.PALETTE))
        shift = 0 if numeric else 0.4 * ((at + 0.5) / len(shown) - 0.5)
        drawn = axes.errorbar(
            [places[each.point[along]] + shift for each in group],
            [each.mean for each in group],
            [each.half_width or 0 for each in group],
            fmt=MARKERS[lap] + ("-" if numeric else ""),
            color=charts.PALETTE[colour],
            markersize=3.5,
            capsize=3,
            elinewidth=1,
        )
        handles.append(drawn.lines[0])
    if not numeric:
        slant = {"rotation": 30, "ha": "right"} if sum(map(len, places)) > 36 else {}
        axes.set_xticks(list(places.values()), [label(text, 16) for text in places], **slant)
        axes.set_xlim(-0.5, len(places) - 0.5)
    elif 0 < 50 * min(places.values()) <= max(places.values()):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    if legend_rows:
        # Set afterwards, because matplotlib leaves out a label that begins with an underscore.
        legend = axes.legend(handles, ["-"] * len(shown), loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
        for text, name in zip(legend.get_texts(), shown):
            text.set_text(label(name, 48))
    return finish(axes, title, f"The first {len(shown)} of {len(groups)} curves" if shown != groups else "")


def chart_of(study: Study, are_differences: bool, title: str, estimates: list[Estimate]) -> Chart | None:
    kept = [x for x in estimates if x.mean is not None and abs(x.mean) + (x.half_width or 0) < charts.LARGEST_DRAWN]
    if not kept:
        return None
    chart = curves(study, kept, title, are_differences) if study.varied else replications(kept[0], title)
    if len(kept) == len(estimates):
        return chart
    lacking = f"{len(estimates) - len(kept)} of {len(estimates)} points have no value to draw"
    return replace(chart, note="; ".join(filter(None, (chart.note, lacking))))


def section(study: Study, estimates: list[Estimate], choice: Choice, are_differences: bool) -> dict[str, object]:
    def is_standard(each: Estimate) -> bool:
        return each.is_main or each.statistic == "p99"

    def is_chosen(each: Estimate) -> bool:
        return (is_standard(each) and choice.has(each.result)) or choice.names_statistic(each.result, each.statistic)

    titled: dict[str, list[Estimate]] = {}
    for each in estimates:
        if is_standard(each) or is_chosen(each):
            title = each.result if each.statistic in ("total", "ratio") else f"{each.result} ({each.statistic})"
            titled.setdefault(f"Change in {title}" if are_differences else title, []).append(each)
    return {
        "drawn": choice.draw(titled, partial(chart_of, study, are_differences), lambda some: is_chosen(some[0])),
        "columns": {title: {each.point: each for each in some} for title, some in titled.items()},
        "points": list(dict.fromkeys(each.point for each in estimates)),
    }


def content(study: Study, choice: Choice) -> dict[str, object]:
    estimates = estimates_of(study)
    choice.check(name for each in estimates for name in (each.result, f"{each.result}:{each.statistic}"))
    options = [options_of(run) for run in study.runs]
    return {
        "study": study,
        "means": section(study, estimates, choice, False),
        "differences": section(study, differences_of(study, estimates), choice, True),
        "breakdowns": breakdowns.of_study(study, estimates, choice),
        "parents": list(dict.fromkeys((run.branch.parent, run.branch.time) for run in study.runs if run.branch)),
        "fixed": {name: value for name, value in options[0].items() if all(o.get(name) == value for o in options)},
    }
