"""The charts of results by period and by bin, for one run and for a study."""

from __future__ import annotations

import math
from collections.abc import Iterable

from matplotlib.axes import Axes

from tw_report import charts
from tw_report.charts import Chart, KeyEntry, finish, new_axes
from tw_report.choice import Choice
from tw_report.warmup import Advice, advise, settling_time
from tw_study.estimates import Estimate, series_estimates_of
from tw_study.figures import figure
from tw_study.gather import Study
from tw_study.results import MAIN_FIELDS, Histogram, Results

MOST_BINS_NAMED = 8


def with_gaps(values: Iterable[float | None]) -> list[float]:
    """matplotlib leaves a gap at a NaN."""
    return [math.nan if each is None or abs(each) >= charts.LARGEST_DRAWN else float(each) for each in values]


def time_axes(field: str, warmup: float, end: float) -> Axes:
    axes = new_axes("virtual time", field)
    end = min(end, charts.LARGEST_DRAWN)
    if warmup > 0:
        axes.axvspan(0, min(warmup, end), color=charts.FAINT, linewidth=0, zorder=0)
    axes.set_xlim(0, end if end > 0 else 1)
    return axes


def bin_axes(edges: list[float], y_label: str) -> Axes:
    """Bins are drawn equally wide, since the outer two have no width: bin k is centred on k."""
    axes = new_axes("", y_label)
    named = range(0, len(edges), -(-len(edges) // MOST_BINS_NAMED))
    axes.set_xticks([at + 0.5 for at in named], [figure(edges[at]) for at in named])
    axes.set_xlim(-0.5, len(edges) + 0.5)
    return axes


def run_series(run: Results, name: str) -> Chart:
    series = run.series[name]
    values = with_gaps(series.columns[series.main_field])
    bounds = [min(at * series.period, run.end_time, charts.LARGEST_DRAWN) for at in range(len(values) + 1)]
    axes = time_axes(series.main_field, run.warmup, bounds[-1])
    axes.plot(
        [time for pair in zip(bounds, bounds[1:]) for time in pair],
        [y for each in values for y in (each, each)],
        charts.BLUE,
    )
    note = f"In periods of {figure(series.period)}" + ("; the warm-up is shaded" if run.warmup > 0 else "")
    return finish(axes, f"{name} over time", note)


def run_histogram(name: str, histogram: Histogram) -> Chart:
    axes = bin_axes(histogram.edges, "observations")
    axes.bar(range(len(histogram.counts)), with_gaps(histogram.counts), 0.9, color=charts.BLUE)
    note = f"{figure(sum(histogram.counts))} in all; a value on an edge is in the bin to its right"
    return finish(axes, f"{name} by bin", note)


def of_run(run: Results, choice: Choice) -> dict[str, object]:
    return {
        "histograms": choice.draw(run.histograms, run_histogram),
        "series": choice.draw(run.series, lambda name, _: run_series(run, name)),
        "warmups": [
            advise(name, [(settling_time(each.period, each.columns[each.main_field]), run.warmup)])
            for name, each in run.series.items()
        ],
    }


Curves = dict[tuple[str, ...], list[tuple[float, Estimate]]]


def with_intervals(axes: Axes, study: Study, curves: Curves, title: str, points: int) -> Chart:
    """A curve for each point of the study, as far as the colours last. Each has its estimates by place."""
    key = []
    for (point, curve), colour in zip(curves.items(), charts.PALETTE):
        places = with_gaps(place for place, _ in curve)
        low, high = zip(*(each.interval or (None, None) for _, each in curve))
        axes.fill_between(places, with_gaps(low), with_gaps(high), color=colour, alpha=0.15, linewidth=0)
        axes.plot(places, with_gaps(each.mean for _, each in curve), ".-" if len(curve) <= 50 else "-", color=colour)
        key.append(KeyEntry(colour, ", ".join(map(" ".join, zip(study.varied, point))), ""))
    note = f"{len(key)} of {points} points" if len(key) < points else ""
    return Chart(title, note, finish(axes, title).source, tuple(key) if study.varied else ())


def study_series(study: Study, name: str, estimates: list[Estimate]) -> Chart:
    """Each period is drawn at its middle."""
    runs = [run for run in study.runs if name in run.series]
    curves: Curves = {}
    for each in estimates:
        period = next(run.series[name].period for run in study.points[each.point] if name in run.series)
        start = each.start or 0
        end = min(start + period, max(run.end_time for run in study.points[each.point]))
        curves.setdefault(each.point, []).append((start / 2 + end / 2, each))
    axes = time_axes(estimates[0].statistic, min(run.warmup for run in runs), max(run.end_time for run in runs))
    return with_intervals(axes, study, curves, f"{name} over time", len(curves))


def study_histogram(study: Study, name: str, histogram: Histogram, estimates: list[Estimate]) -> Chart:
    """Points whose bins differ from those of `histogram` are left out."""
    places = {bin_name: at for at, bin_name in enumerate(histogram.bin_names)}
    curves: Curves = {}
    for each in estimates:
        if each.result == name and each.statistic in places:
            curves.setdefault(each.point, []).append((places[each.statistic], each))
    whole = {point: curve for point, curve in curves.items() if len(curve) == len(places)}
    return with_intervals(bin_axes(histogram.edges, "observations"), study, whole, f"{name} by bin", len(study.points))


def study_warmup(study: Study, name: str, estimates: list[Estimate]) -> Advice:
    """From the mean over each point's runs, in which a trend stands out from the noise."""
    means: dict[tuple[str, ...], list[float | None]] = {}
    for each in estimates:
        means.setdefault(each.point, []).append(each.mean)
    runs = {point: next(run for run in study.points[point] if name in run.series) for point in means}
    return advise(name, [(settling_time(run.series[name].period, means[at]), run.warmup) for at, run in runs.items()])


def of_study(study: Study, estimates: list[Estimate], choice: Choice) -> dict[str, object]:
    # Backward, so that the bins of the first run win.
    histograms = {name: each for run in reversed(study.runs) for name, each in run.histograms.items()}
    series: dict[str, list[Estimate]] = {}
    for each in series_estimates_of(study, MAIN_FIELDS):
        series.setdefault(each.result, []).append(each)
    return {
        "histograms": choice.draw(histograms, lambda name, each: study_histogram(study, name, each, estimates)),
        "series": choice.draw(series, lambda name, periods: study_series(study, name, periods)),
        "warmups": [study_warmup(study, *each) for each in series.items()],
    }
