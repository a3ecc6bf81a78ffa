"""--memory-limit holds however much a model prints, records or counts, and wherever it does."""

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, Layout, program, run

SCENARIOS = program("scenarios")
LIMIT = "--memory-limit 16M --load-sharing off"
LINE_BYTES = 1000
LINES = 60_000


def flood(layout, variant, place, lps, lines, more="", **how):
    options = f"--scenario flood --variant {variant} --place {place} --lps {lps} --size {lines} {LIMIT} {more}"
    return run(SCENARIOS, layout, options, **how)


def numbers(lps, lines, place):
    if place == "handlers":
        return [f"{lp} {line}" for line in range(lines) for lp in range(lps)]
    return [f"{lp} {line}" for lp in range(lps) for line in range(lines)]


def printed(text):
    return [line.rstrip(".") for line in text.splitlines()]


@pytest.mark.parametrize(
    ("layout", "variant", "place", "lps"),
    [
        (SEQUENTIAL, "print", "finish", 1),
        (THREADS, "rows", "finish", 600),
        (THREADS, "printf", "constructor", 2),
        (THREADS, "counts", "finish", 1),
        (THREADS, "counts", "handler", 2),
        (SEQUENTIAL, "printf", "handler", 1),
        (THREADS, "print", "handler", 3),
        (SEQUENTIAL, "print", "handlers", 2),
        (THREADS, "print", "handlers", 2),
        (Layout(3, 2), "rows", "finish", 600),
        (RANKS, "print", "constructor", 2),
        (RANKS, "printf", "handler", 2),
        (RANKS, "print", "handlers", 2),
    ],
    ids=str,
)
def test_output_far_beyond_the_limit(layout, variant, place, lps, tmp_path):
    at_rest = flood(layout, variant, place, lps, 1)
    done = flood(layout, variant, place, lps, LINES // lps, f"--out {tmp_path}")
    assert done.results["counted"] == LINES * (64 if variant == "counts" else 1)
    if variant == "rows":
        rows = (tmp_path / "rows.csv").read_text().splitlines()[1:]
        assert [row.split(",")[2].rstrip(".") for row in rows] == numbers(lps, LINES // lps, place)
    elif variant != "counts":
        assert printed(done.stdout) == numbers(lps, LINES // lps, place)
    # The buffers on the way to rank 0's files come on top of the limit.
    assert done.engine["peak_rss_bytes"] - at_rest.engine["peak_rss_bytes"] < 40 * 2**20 < LINES * LINE_BYTES


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS, RANKS], ids=str)
@pytest.mark.parametrize("place", ["constructor", "handler", "finish"])
def test_nothing_is_written_from_the_first_failure_on(layout, place):
    failed = flood(layout, "failing", place, 4, 3000, status=1)
    assert "LP 1 " in failed.stderr
    assert printed(failed.stdout) == numbers(1, 3000, place)
    assert failed.results["counted"] == 3000


@pytest.mark.parametrize("place", ["handler", "finish"])
def test_a_temporary_folder_is_needed_only_for_much_output(place, tmp_path):
    absent = {"TMPDIR": str(tmp_path / "absent")}
    assert printed(flood(THREADS, "print", place, 2, 10, env=absent).stdout) == numbers(2, 10, place)
    assert (
        f"temporary file in {tmp_path}/absent" in flood(THREADS, "print", place, 2, 3000, env=absent, status=3).stderr
    )
    flood(THREADS, "print", place, 2, 3000, env={"TMPDIR": str(tmp_path)})
    assert not list(tmp_path.iterdir())
