"""The part of a run's page that shows where its LPs ran."""

from dataclasses import replace

from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from tw_report import charts
from tw_report.charts import Chart, KeyEntry
from tw_study.results import Move, Placement, Results

MOST_GROUP_MOVES_LISTED = 40
KINDS = {"start": "The run began", "migration": "LPs migrated", "restart": "The run started again"}
REASONS = {
    "uneven_load": "Some workers had more work than others.",
    "crossing_messages": "Many events crossed between workers.",
    "fewer_workers": "The rank tried whether fewer workers are faster.",
    "more_workers": "The rank tried whether more workers are faster.",
    "trial_undone": "The run was no faster after the last move, so that was undone.",
    "no_parallelism": "Too few events could run at the same time.",
    "ranks_outnumber_cores": "The ranks outnumbered the cores.",
    "parallelism_appeared": "The model showed enough parallelism to try more ranks.",
    "memory": "Memory was short.",
    "stealing_began": "Events were long, so threads began to take work from each other.",
    "stealing_ended": "Taking work from each other no longer paid.",
}


def what_happened(move: Move) -> str:
    plural = "" if move.active == 1 else "s"
    if move.rank is not None:
        return f"Groups of LPs moved within rank {move.rank}, onto {move.active} worker{plural}."
    subject = KINDS.get(move.kind, move.kind)
    return f"{subject}, {'onto' if move.kind == 'migration' else 'on'} {move.active} rank{plural}."


def load(run: Results, placement: Placement) -> Chart:
    axes = charts.worker_axes(run.workers)
    bins = max(len(each.load) for each in run.workers)
    image = axes.imshow(
        [each.load + [0] * (bins - len(each.load)) for each in run.workers],
        LinearSegmentedColormap.from_list("load", ["white", charts.BLUE]),
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="none",
        extent=(0, bins * placement.load_bin_seconds, len(run.workers) - 0.5, -0.5),
    )
    axes.figure.colorbar(image, format=PercentFormatter(1), ticks=[0, 0.5, 1]).outline.set_visible(False)
    axes.grid(visible=False)
    if 0 < run.engine["wall_seconds"] < bins * placement.load_bin_seconds:
        axes.set_xlim(0, run.engine["wall_seconds"])
    axes.set_autoscale_on(False)

    across = [move.wall_seconds for move in placement.moves if move.rank is None]
    axes.vlines(across, -0.5, len(run.workers) - 0.5, charts.RED, linewidth=1.5, clip_on=False, zorder=3)
    within = [move for move in placement.moves if move.rank is not None]
    for rank in {move.rank for move in within}:
        if rows := [row for row, each in enumerate(run.workers) if each.rank == rank]:
            seconds = [move.wall_seconds for move in within if move.rank == rank]
            axes.vlines(seconds, rows[0] - 0.5, rows[-1] + 0.5, charts.AMBER, linewidth=1)
    key = (
        KeyEntry(charts.RED, f"{len(across)} across the run", "Moves in which all LPs were placed afresh."),
        KeyEntry(charts.AMBER, f"{len(within)} within a rank", "Moves of groups of LPs between its workers."),
    )
    chart = charts.finish(axes, "Each worker's load", "The share of the time in which it ran events")
    return replace(chart, key=key if placement.moves else ())


def content(run: Results, placement: Placement) -> dict[str, object]:
    unlisted = set([at for at, move in enumerate(placement.moves) if move.rank is not None][MOST_GROUP_MOVES_LISTED:])
    listed = [move for at, move in enumerate(placement.moves) if at not in unlisted]
    return {
        "figures": [
            ("Events to another worker", f"{placement.between_workers:.1%}"),
            ("Events to another rank", f"{placement.between_ranks:.1%}"),
            ("Ranks awake at the end", placement.awake_ranks),
        ],
        "charts": [load(run, placement)] if any(each.load for each in run.workers) else [],
        # A later release may have kinds and reasons of its own.
        "moves": [(move, what_happened(move), REASONS.get(move.reason, move.reason)) for move in listed],
        "not_listed": len(unlisted),
    }
