"""The curves of a study."""

import math

from matplotlib.ticker import MaxNLocator

from tw_report import breakdowns, charts
from tw_report.charts import Chart, finish, label, new_axes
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


def curves(study: Study, estimates: list[Estimate], title: str) -> Chart:
    """Along the option with most values, with a curve for each setting of the others."""
    values = [list(dict.fromkeys(column)) for column in zip(*study.points, strict=True)]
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
        for text, name in zip(legend.get_texts(), shown, strict=True):
            text.set_text(label(name, 48))
    return finish(axes, title, f"The first {len(shown)} of {len(groups)} curves" if shown != groups else "")


def content(study: Study) -> dict[str, object]:
    by_figure: dict[tuple[str, str], list[Estimate]] = {}
    all_estimates = estimates_of(study)
    for each in all_estimates:
        if each.is_main or each.statistic == "p99":
            by_figure.setdefault((each.result, each.statistic), []).append(each)
    titled = {
        result if statistic in ("total", "ratio") else f"{result} ({statistic})": estimates
        for (result, statistic), estimates in by_figure.items()
    }

    def is_drawable(each: Estimate) -> bool:
        return each.mean is not None and abs(each.mean) + (each.half_width or 0) < charts.LARGEST_DRAWN

    drawable = [(title, kept) for title, estimates in titled.items() if (kept := list(filter(is_drawable, estimates)))]
    options = [options_of(run) for run in study.runs]
    return {
        "study": study,
        "breakdowns": breakdowns.of_study(study, all_estimates),
        "curves": [
            curves(study, estimates, title) if study.varied else replications(estimates[0], title)
            for title, estimates in drawable[: charts.MOST_CHARTS]
        ],
        "not_drawn": max(0, len(drawable) - charts.MOST_CHARTS),
        "columns": {title: {each.point: each for each in estimates} for title, estimates in titled.items()},
        "fixed": {name: value for name, value in options[0].items() if all(o.get(name) == value for o in options)},
    }
