"""Follows docs/tutorial.md as a reader would, against an installed tree."""

import csv
import os
import re
import subprocess

import pytest

from harness import BUILD, ENVIRONMENT, RANKS, ROOT, SEQUENTIAL, agree

TEXT = (ROOT / "docs/tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", TEXT, re.MULTILINE | re.DOTALL)


def shell(script, folder, status=0):
    path = f"{folder.parent / 'prefix/bin'}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=folder,
        env=ENVIRONMENT | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The reader's folder after the last command, and all that the commands printed."""
    folder = tmp_path_factory.mktemp("tutorial") / "desks"
    folder.mkdir()
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder.parent / "prefix"], check=True, capture_output=True)
    (folder / "desks.cpp").write_text(*blocks("cpp"))
    (folder / "CMakeLists.txt").write_text(*blocks("cmake"))
    return folder, shell("".join(blocks("sh")), folder)


def test_the_output_is_as_shown(followed):
    first, _, study = blocks("text")
    answer = [line for line in first.splitlines() if line.split()[:1] not in (["events"], ["optimism"], ["layout"])]
    assert len(answer) > 4
    assert set(answer + study.splitlines()) <= set(followed[1].splitlines())
    agree(followed[0] / "build/desks", [SEQUENTIAL, RANKS], "--end-time 1000")


def test_the_means_are_those_of_queueing_theory(followed):
    rows = csv.DictReader((followed[0] / "study/summary.csv").read_text().splitlines())
    means = {float(row["load"]): row for row in rows if row["statistic"] == "mean"}
    assert list(means) == [0.5, 0.6, 0.7, 0.8]
    for load, row in means.items():
        theory, half_width = 8 / (1 - load), float(row["ci95_high"]) - float(row["mean"])
        assert row["runs"] == "10" and half_width < 0.03 * theory
        # A 95% interval misses one time in twenty; one of 1.5 times the width, under one time in a hundred.
        assert float(row["mean"]) == pytest.approx(theory, abs=1.5 * half_width)


def test_both_reports_have_charts(followed):
    for name in ("study", "first"):
        assert 'alt="Chart: visit' in (followed[0] / name / "report.html").read_text()


@pytest.mark.slow
def test_the_mistake_is_caught_as_shown(followed):
    folder = followed[0].with_name("mistaken")
    folder.mkdir()
    wrong, right = re.search(r"put `(.*?)` in place of `(.*?)`", TEXT).groups()
    (folder / "desks.cpp").write_text(blocks("cpp")[0].replace(right, wrong))
    (folder / "CMakeLists.txt").write_text(*blocks("cmake"))
    assert blocks("text")[1] in shell("".join(blocks("sh")[:2]), folder, status=1)
