"""The charts of one run."""

from __future__ import annotations

from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from tw_report import breakdowns, charts, placement
from tw_report.charts import Chart, KeyEntry, finish, new_axes, worker_axes
from tw_report.choice import Choice
from tw_study.figures import abbreviated, figure
from tw_study.results import HELD_BACK_REASONS, TIME_PARTS, Results

EFFICIENCY_WINDOWS = 20
TIME_COLOURS = (charts.BLUE, charts.RED, charts.AMBER, "#aab4bf", charts.FAINT)
HELD_BACK_KEY = {
    "window": KeyEntry(charts.BLUE, "window", "It was as far ahead of the slowest worker as the engine allows."),
    "memory": KeyEntry(charts.RED, "memory", "Its rank was near the memory limit."),
    "credit": KeyEntry(charts.AMBER, "credit", "Its rank's messages waited for other ranks to take them."),
    "output": KeyEntry(charts.GREEN, "output", "Text waited for a slow disk or pipe."),
    "pause": KeyEntry(charts.PURPLE, "pause", "The run paused to save a snapshot, move LPs or reclaim memory."),
    "no_events": KeyEntry("#aab4bf", "no events", "It had nothing to run."),
}


def distribution(name: str, percentiles: list[float]) -> Chart:
    axes = new_axes(name, "cumulative share")
    # The extremes of a long run would squeeze all the rest into a corner.
    shown, percents = percentiles[1:100], range(1, 100)
    axes.plot(shown, percents, color=charts.BLUE)
    axes.fill_between(shown, percents, color=charts.BLUE, alpha=0.1, linewidth=0)
    marked = (50, 90, 99)
    axes.plot([percentiles[percent] for percent in marked], marked, "o", color=charts.BLUE, markersize=4)
    axes.set_ylim(0, 104)
    axes.set_yticks([0, 25, 50, 75, 100])
    axes.yaxis.set_major_formatter(PercentFormatter())
    return finish(axes, name, " · ".join(f"p{percent} {figure(percentiles[percent])}" for percent in marked))


def gvt(run: Results) -> Chart:
    axes = new_axes("wall time (s)", "virtual time")
    axes.plot(run.progress["wall_seconds"], [min(at, charts.LARGEST_DRAWN) for at in run.progress["gvt"]], charts.BLUE)
    axes.set_xlim(left=0)
    return finish(axes, "GVT", "All before it has committed")


def efficiency(run: Results) -> Chart:
    seconds, committed, processed = (run.progress[name] for name in ("wall_seconds", "committed", "processed"))
    edges = sorted({(len(seconds) - 1) * step // EFFICIENCY_WINDOWS for step in range(EFFICIENCY_WINDOWS + 1)})
    windows = [(a, b) for a, b in zip(edges, edges[1:]) if processed[b] > processed[a]]
    # An event may commit in a later window than the one in which it ran.
    shares = [min(100, 100 * (committed[b] - committed[a]) / (processed[b] - processed[a])) for a, b in windows]
    axes = new_axes("wall time (s)", "committed ÷ processed")
    axes.plot([(seconds[a] + seconds[b]) / 2 for a, b in windows], shares, ".-", color=charts.GREEN, markersize=3)
    axes.set(xlim=(0, None), ylim=(0, 104))
    axes.yaxis.set_major_formatter(PercentFormatter())
    return finish(axes, "Efficiency", f"{run.engine['efficiency']:.1%} over the whole run")


def worker_bars(run: Results, parts: list[tuple[str, str, list[float]]]) -> Axes:
    """A bar for each worker. Each part is a name, a colour and each worker's seconds."""
    count = len(run.workers)
    axes = worker_axes(run.workers)
    left = [0.0] * count
    for part, colour, seconds in parts:
        axes.barh(
            range(count), seconds, 0.7 if count <= 4 * charts.MOST_WORKERS_NAMED else 1, left, color=colour, label=part
        )
        left = [before + more for before, more in zip(left, seconds)]
    return axes


def workers(run: Results) -> Chart:
    parts = zip(TIME_PARTS, TIME_COLOURS)
    axes = worker_bars(run, [(part, colour, [each.seconds[part] for each in run.workers]) for part, colour in parts])
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=5, handlelength=0.8, handletextpad=0.3, columnspacing=0.8
    )
    return finish(axes, "Each worker's time", "The first three parts are estimated from samples")


def held_back(run: Results) -> Chart:
    key = tuple(HELD_BACK_KEY[reason] for reason in HELD_BACK_REASONS)
    seconds = [[each.seconds_held_back[reason] for each in run.workers] for reason in HELD_BACK_REASONS]
    axes = worker_bars(run, [(entry.name, entry.colour, each) for entry, each in zip(key, seconds)])
    wall_seconds = run.engine["wall_seconds"]
    # Against the whole run, so that a short wait looks short.
    axes.set_xlim(0, max(wall_seconds, *map(sum, zip(*seconds))) or 1)
    shares = [sum(each) / (wall_seconds * len(each)) if wall_seconds > 0 else 0 for each in seconds]
    key = tuple(replace(entry, name=f"{entry.name} {share:.0%}") for entry, share in zip(key, shares))
    note = f"The workers ran no event for {sum(shares):.0%} of their time"
    return replace(finish(axes, "Time held back", note), key=key)


def bars(title: str, note: str, counts: dict[str, float], colour: str) -> Chart:
    axes = new_axes()
    drawn = axes.barh(range(len(counts)), list(counts.values()), 0.65, color=colour)
    axes.bar_label(drawn, [abbreviated(count) for count in counts.values()], padding=3)
    axes.set_yticks(range(len(counts)), [charts.label(name, 28) for name in counts])
    axes.set(xticks=[], xlim=(0, 1.2 * max(1, *counts.values())), ylim=(max(len(counts), 4) - 0.5, -0.5))
    axes.spines["bottom"].set_visible(False)
    axes.grid(visible=False)
    return finish(axes, title, note)


def preemptions(run: Results) -> Chart:
    names = {
        "abandoned": "events abandoned",
        "suspended": "events suspended",
        "resumed": "events resumed",
        "faults_contained": "faults contained",
        "peek_hits": "peek hits",
        "ticks": "extra ticks",
        "ipis_sent": "IPIs sent",
        "ipis_skipped": "IPIs skipped",
    }
    counts = {name: run.engine[field] for field, name in names.items()}
    note = "By outcome, and by mechanism" if any(counts.values()) else "None in this run"
    return bars("Preemptions", note, counts, charts.PURPLE)


def rollback_causes(run: Results) -> Chart:
    counts: dict[str, float] = {f"{cause.lp_type} {cause.lp}": cause.rollbacks for cause in run.rollback_causes}
    note = f"{figure(run.engine['rollbacks'])} in all, by the LP that caused them"
    return bars("Rollbacks", note, counts, charts.RED)


def content(run: Results, choice: Choice) -> dict[str, object]:
    choice.check([*run.counters, *run.tallies, *run.levels, *run.ratios])

    def if_drawable(name: str, values: list[float]) -> Chart | None:
        return distribution(name, values) if values and max(map(abs, values)) < charts.LARGEST_DRAWN else None

    engine = [gvt(run), efficiency(run)]
    if run.workers:
        engine.append(workers(run))
        if all(each.seconds_held_back for each in run.workers):
            engine.append(held_back(run))
    engine.append(preemptions(run))
    return {
        "run": run,
        "breakdowns": breakdowns.of_run(run, choice),
        "placement": placement.content(run, run.placement) if run.placement else None,
        "distributions": choice.draw({name: [] for name in run.tallies} | run.percentiles, if_drawable),
        "engine": engine + ([rollback_causes(run)] if run.rollback_causes else []),
    }
