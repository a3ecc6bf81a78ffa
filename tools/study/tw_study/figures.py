"""Numbers as a person reads them."""

from __future__ import annotations

import math


def figure(value: float | None) -> str:
    if value is None:
        return "–"
    if isinstance(value, int) or 1000 <= abs(value) < 1e15:
        return f"{round(value):,}"
    return f"{value:.4g}"


def abbreviated(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 0.9995 * size <= abs(value) < 1e15:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def duration(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min"), (1, "s")):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1000:.3g} ms"


def with_error(mean: float | None, half_width: float | None) -> str:
    """To the second digit of the error."""
    if mean is None or half_width is None or not 1e-9 < half_width < 1e15:
        return figure(mean) + ("" if half_width is None else f" ± {figure(half_width)}")
    decimals = max(0, 1 - math.floor(math.log10(half_width)))
    return f"{mean:,.{decimals}f} ± {half_width:,.{decimals}f}"
