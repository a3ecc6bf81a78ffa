"""The look that all charts share. Each becomes an image, in which a browser runs nothing."""

import base64
import io
import warnings
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tw_study.results import Worker

# Told apart with any common form of colour blindness.
BLUE, RED, GREEN, AMBER, PURPLE, SKY = "#1f6fb2", "#d55e00", "#009e73", "#e69f00", "#b0609a", "#56b4e9"
PALETTE = (BLUE, RED, GREEN, AMBER, PURPLE, SKY)
INK, MUTED, FAINT = "#1c2530", "#5c6875", "#e3e7ec"

MOST_CHARTS = 36
MOST_WORKERS_NAMED = 16
# matplotlib's axes overflow beyond it.
LARGEST_DRAWN = 1e300

matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "",
        "text.parse_math": False,
        "font.family": "sans-serif",
        "font.sans-serif": ["DejaVu Sans"],
        "font.size": 8.5,
        "text.color": INK,
        "axes.labelcolor": MUTED,
        "axes.edgecolor": "#b9c1ca",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": FAINT,
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "legend.frameon": False,
        "lines.linewidth": 1.8,
    }
)
# The browser draws the text, with fonts of its own.
warnings.filterwarnings("ignore", "Glyph .* missing")
warnings.filterwarnings("ignore", "constrained_layout not applied")


@dataclass(frozen=True)
class KeyEntry:
    """What one colour of a chart stands for."""

    colour: str
    name: str
    meaning: str


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    source: str
    key: tuple[KeyEntry, ...] = ()


def label(text: str, longest: int = 40) -> str:
    """A model's text as it may stand in a chart: short, and with nothing that XML forbids."""
    printable = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    return printable if len(printable) <= longest else "…" + printable[1 - longest :]


def new_axes(x_label: str = "", y_label: str = "", height_inches: float = 2.3) -> Axes:
    axes = Figure(figsize=(3.9, height_inches), layout="constrained").add_subplot()
    axes.set(xlabel=label(x_label), ylabel=label(y_label))
    axes.locator_params(nbins=5)
    return axes


def worker_axes(workers: list[Worker]) -> Axes:
    """Wall time across, and a row for each worker downward."""
    count = len(workers)
    axes = new_axes("wall time (s)", height_inches=min(2.3 + max(0, count - 8) * 0.12, 5))
    named = range(0, count, -(-count // MOST_WORKERS_NAMED))
    ranks = workers[-1].rank > 0
    names = [f"rank {each.rank} · {each.index}" if ranks else f"worker {each.index}" for each in workers]
    axes.set_yticks(named, [names[at] for at in named])
    axes.set_ylim(count - 0.5, -0.5)
    axes.grid(axis="y", visible=False)
    return axes


def finish(axes: Axes, title: str, note: str = "") -> Chart:
    svg = io.BytesIO()
    axes.figure.savefig(svg, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Type")))
    return Chart(title, note, "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode())
