"""Follows the tutorial, and runs the listings of the pages on processes, as a reader would, on an installed tree."""

import csv
import math
import os
import re
import subprocess
import sys

import pytest

from harness import BUILD, ENVIRONMENT, KINDS, RANKS, ROOT, SEQUENTIAL, agree, execute

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
# The lines of a summary that depend on the machine.
VARYING = re.compile(r"  (events|optimism|windows|moves|layout) ")


def listings(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for its_language, text in listings(page) if its_language == language]


def patched(source, diff):
    for hunk in re.split(r"^@@.*\n", diff, flags=re.MULTILINE)[1:]:
        lines = hunk.splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert source.count(before) == 1
        source = source.replace(before, after)
    return source


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True, capture_output=True)
    return folder


def shell(script, folder, prefix, status=0):
    environment = ENVIRONMENT | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    done = execute(["bash", "-ec", script], cwd=folder, env=environment, stderr=subprocess.STDOUT, timeout=500)
    assert done.returncode == status, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def followed(prefix, tmp_path_factory):
    """The reader's folder after the last command, and each output that is shown with what was printed in its place."""
    folder = tmp_path_factory.mktemp("clinic")
    source, outputs, printed = folder / "clinic.cpp", [], ""
    for language, text in listings(TUTORIAL):
        if language == "sh":
            printed = shell(text, folder, prefix)
        elif language == "text":
            outputs.append((text, printed))
        elif language == "diff":
            source.write_text(patched(source.read_text(), text))
        else:
            {"cpp": source, "cmake": folder / "CMakeLists.txt"}[language].write_text(text)
    return folder, outputs


def test_the_output_is_as_shown(followed):
    folder, (*steps, _mistake, study) = followed
    assert len(steps) == 3
    for shown, printed in [*steps, study]:
        answer = {line for line in shown.splitlines() if line and not VARYING.match(line)}
        assert len(answer) >= 4 and answer <= set(printed.splitlines()), printed
    agree(folder / "build/clinic", [SEQUENTIAL, RANKS], "--end-time 100")


def cobham(doctors):
    """The mean waits at 2.4 patients an hour, of whom a quarter are urgent."""
    load = 2.4 / doctors
    all_busy = 2.4**doctors / math.factorial(doctors) / (1 - load)
    erlang_c = all_busy / (all_busy + sum(2.4**n / math.factorial(n) for n in range(doctors)))
    urgent = erlang_c / doctors / (1 - load / 4)
    return {"wait.urgent": urgent, "wait.routine": urgent / (1 - load)}


def test_the_means_are_those_of_queueing_theory(followed):
    rows = csv.DictReader((followed[0] / "study/summary.csv").read_text().splitlines())
    means = [row for row in rows if row["statistic"] == "mean" and row["result"].startswith("wait.")]
    assert len(means) == 6
    for row in means:
        theory = cobham(int(row["doctors"]))[row["result"]]
        half_width = float(row["ci95_high"]) - float(row["mean"])
        assert f"{theory:.3f}" in re.search("Theory gives.*", TUTORIAL)[0]
        assert row["runs"] == "10" and half_width < 0.03 * theory
        # A 95% interval misses one time in twenty; one of 1.5 times the width, under one time in a hundred.
        assert float(row["mean"]) == pytest.approx(theory, abs=1.5 * half_width)


def test_both_reports_have_charts(followed):
    for name in ("study", "first"):
        assert 'alt="Chart: wait.routine' in (followed[0] / name / "report.html").read_text()


def build(source, folder, prefix):
    """Without optimisation, which is quick, and gives coroutines other frames than the rest of the tests see."""
    (folder / "clinic.cpp").write_text(source)
    (folder / "CMakeLists.txt").write_text(*blocks(TUTORIAL, "cmake"))
    shell("cmake -B build && cmake --build build", folder, prefix)
    return folder / "build/clinic"


@pytest.mark.slow
def test_the_mistake_is_caught_as_shown(followed, prefix, tmp_path):
    wrong, right = re.search(r"put `(.*?)` in place of `(.*?)`", TUTORIAL).groups()
    build((followed[0] / "clinic.cpp").read_text().replace(right, wrong), tmp_path, prefix)
    (check,) = [script for script in blocks(TUTORIAL, "sh") if "--check" in script]
    assert followed[1][3][0] in shell(check, tmp_path, prefix, status=1)


@pytest.mark.parametrize("name", ["processes", "simpy"])
def test_a_pages_listings_print_what_it_shows(name, prefix, tmp_path):
    page = (ROOT / f"docs/{name}.md").read_text()
    assert {language for language, _ in listings(page)} <= {"cpp", "python", "text"}
    (source,), (shown,) = blocks(page, "cpp"), blocks(page, "text")
    agree(build(source, tmp_path, prefix), KINDS, stdout=shown)
    for script in blocks(page, "python"):
        assert execute([sys.executable, "-c", script]).stdout == shown
