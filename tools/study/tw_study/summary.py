"""The summary of a study: its files, and its tables on the terminal."""

from pathlib import Path

from tw_study.differences import differences_of
from tw_study.estimates import Estimate, as_csv, estimates_of, series_estimates_of
from tw_study.figures import with_error
from tw_study.gather import Study
from tw_study.program import replace_file

SUMMARY_FILE = "summary.csv"
SERIES_FILE = "summary-series.csv"
DIFFERENCES_FILE = "summary-differences.csv"
MOST_LINES = 40


def remove_summary(folder: Path) -> None:
    for name in (SUMMARY_FILE, SERIES_FILE, DIFFERENCES_FILE):
        (folder / name).unlink(missing_ok=True)


def write_summary(folder: Path, study: Study) -> list[Estimate]:
    estimates = estimates_of(study)
    replace_file(folder / SUMMARY_FILE, as_csv(study, estimates))
    for name, rows in ((SERIES_FILE, series_estimates_of(study)), (DIFFERENCES_FILE, differences_of(study, estimates))):
        if rows:
            replace_file(folder / name, as_csv(study, rows, by_period=name == SERIES_FILE))
        else:
            (folder / name).unlink(missing_ok=True)
    return estimates


def print_table(varied: list[str], headings: list[str], estimates: list[Estimate], file: str) -> None:
    rows = [[*varied, "result", *headings]]
    for each in estimates[:MOST_LINES]:
        rows.append([*each.point, each.result, str(len(each.values)), with_error(each.mean, each.half_width)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
    if len(estimates) > MOST_LINES:
        print(f"and {len(estimates) - MOST_LINES} more, which are in {file}")


def print_summary(folder: Path, study: Study, estimates: list[Estimate]) -> None:
    main = [each for each in estimates if each.is_main]
    print_table(study.varied, ["runs", "mean ± 95%"], main, SUMMARY_FILE)
    print(f"{folder / SUMMARY_FILE}: from {len(study.runs)} of {len(study.runs) + len(study.left_out)} runs")
    if differences := differences_of(study, main):
        print()
        print_table(study.varied, ["pairs", "difference ± 95%"], differences, DIFFERENCES_FILE)
        print(f"{folder / DIFFERENCES_FILE}: against {', '.join(map(' '.join, study.baseline.items()))}")
