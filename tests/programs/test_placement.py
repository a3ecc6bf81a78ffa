"""Where LPs run, how they move, and that no answer depends on it."""

import functools
import json
import os

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, Layout, agree, execute, program, run, start

PLACED = program("placed")
FOLDING = RANKS.with_defaults()
CORES = len(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(CORES < 2, reason="on one core, two ranks fold at the start")
# A single token, for long enough that two ranks would take seconds over it.
SERIAL = "--lps 64 --rings 1 --end-time 600000"
# Each hop is 16 ids on, and so leaves a short stripe or block.
RINGS = "--lps 64 --rings 16"


def with_tables(layout, options, quiet=True):
    with start(PLACED, layout, f"{options} --out .", quiet=quiet) as running:
        return running.finish(), running.read("seen.csv")


@functools.cache
def sequential(options):
    return with_tables(SEQUENTIAL, options)


def like_sequential(layout, options, engine_options=""):
    """Returns the run, and its summary."""
    done, rows = with_tables(layout, f"{options} {engine_options}", quiet=False)
    reference, reference_rows = sequential(options)
    text, _, summary = done.stdout.partition("placed ended at time")
    assert text == reference.stdout, done.command
    assert rows == reference_rows and rows.count("\n") > 1, done.command
    assert done.answer == reference.answer, done.command
    assert done.report["percentiles"] == reference.report["percentiles"]
    return done, summary


def moves_across_ranks(done):
    moves = done.report["placement"]["moves"]
    return [(move["kind"], move["reason"], move["awake_ranks"]) for move in moves if move["kind"] != "groups"]


def owners(file):
    """The worker of each LP."""
    workers = json.loads(file.read_text())["workers"]
    ranges = [(worker, *each[at : at + 2]) for worker, each in enumerate(workers) for at in range(0, len(each), 2)]
    pairs = sorted((lp, worker) for worker, first, count in ranges for lp in range(first, first + count))
    assert [lp for lp, _ in pairs] == list(range(len(pairs)))
    return [worker for _, worker in pairs]


@pytest.fixture
def two_cores():
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:2])
    yield
    os.sched_setaffinity(0, before)


@needs_two_cores
@pytest.mark.usefixtures("two_cores")
def test_eight_ranks_fold_onto_the_cores_at_the_start():
    done, summary = like_sequential(Layout(8, 1).with_defaults(), RINGS)
    assert moves_across_ranks(done)[0] == ("start", "ranks_outnumber_cores", 2)
    assert "folded onto 2 ranks at the start, because ranks outnumber the cores" in summary
    assert done.report["layout"]["ranks"] == len(done.report["workers"]) == 8
    assert [any(each["load"]) for each in done.report["workers"][2:]] == [False] * 6


def test_nothing_moves_without_load_sharing(tmp_path):
    done, summary = like_sequential(Layout(4, 1), RINGS, f"--save-placement {tmp_path}/p.json")
    placement = done.report["placement"]
    assert (placement["awake_ranks"], placement["moves"], placement["between_workers"]) == (4, [], 0)
    assert placement["between_ranks"] > 0.9
    assert "  moves " not in summary
    assert owners(tmp_path / "p.json") == [lp // 16 for lp in range(64)]


def test_each_workers_load_covers_the_run():
    report = run(PLACED, THREADS, "--lps 64 --rings 64 --end-time 5000 --load-sharing off").report
    bin_seconds, wall_seconds = report["placement"]["load_bin_seconds"], report["engine"]["wall_seconds"]
    for worker in report["workers"]:
        load = worker["load"]
        assert len(load) <= 128 and (len(load) - 1) * bin_seconds < wall_seconds <= len(load) * bin_seconds + 1e-6
        assert 0 <= min(load) <= max(load) <= 1 and any(load)


@needs_two_cores
@pytest.mark.parametrize(
    ("options", "kind", "how"), [("--movable", "migration", "migrating LPs"), ("", "restart", "starting again")]
)
def test_a_model_with_no_parallelism_folds_onto_one_rank(options, kind, how):
    done, summary = like_sequential(FOLDING, f"{SERIAL} {options}")
    moves = moves_across_ranks(done)
    assert (kind, "no_parallelism", 1) in moves
    assert {each[0] for each in moves} == {kind}
    assert done.report["placement"]["awake_ranks"] == moves[-1][2]
    assert f"by {how}" in summary
    assert all(0 <= move["gvt"] <= 600000 for move in done.report["placement"]["moves"])


@needs_two_cores
@pytest.mark.parametrize("movable", ["", "--movable"])
@pytest.mark.parametrize("habit", ["--global", "--log {}"])
def test_constructors_with_side_effects_run_once(tmp_path, habit, movable):
    log = tmp_path / "log"
    done = run(PLACED, FOLDING, f"--lps 64 --end-time 100000 {movable} {habit.format(log)}")
    assert moves_across_ranks(done) == []
    assert "constructors ran" not in done.stdout
    if "--log" in habit:
        assert sorted(map(int, log.read_text().split())) == list(range(64))


@needs_two_cores
@pytest.mark.parametrize(("layout", "share"), [(THREADS, "between_workers"), (FOLDING, "between_ranks")])
def test_group_by_keeps_events_from_crossing(tmp_path, layout, share):
    # Too few events for the engine to find the rings by itself.
    options = f"{RINGS} --end-time 40"
    plain, _ = like_sequential(layout, options)
    hinted, _ = like_sequential(layout, f"{options} --hint ring", f"--save-placement {tmp_path}/p.json")
    assert plain.report["placement"][share] > 0.1
    assert hinted.report["placement"][share] == 0
    worker_of = owners(tmp_path / "p.json")
    assert worker_of == worker_of[:16] * 4 and set(worker_of) == {0, 1}


@pytest.mark.parametrize("layout", [SEQUENTIAL, FOLDING])
def test_a_nan_from_group_by_is_refused(layout):
    assert run(PLACED, layout, "--hint nan", status=2).stderr.count("group_by gave LP 5 a NaN") == 1


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    """The file of two threads with equal blocks."""
    file = tmp_path_factory.mktemp("blocks") / "p.json"
    run(PLACED, THREADS, f"{RINGS} --load-sharing off --save-placement {file}")
    return json.loads(file.read_text())


def by_ring(blocks, ranks, threads):
    """Rings 0 to 4 on the first worker, and the rest on the last."""
    first, last = ([n for lp in range(start, 64, 16) for n in (lp, count)] for start, count in ((0, 5), (5, 11)))
    return blocks | {"ranks": ranks, "threads": threads, "workers": [first, *[[]] * (ranks * threads - 2), last]}


@pytest.mark.parametrize("layout", [THREADS, RANKS, Layout(3, 2)])
def test_a_given_placement_is_followed_and_saved_again(tmp_path, blocks, layout):
    given, file = by_ring(blocks, layout.ranks or 1, layout.threads), tmp_path / "p.json"
    file.write_text(json.dumps(given))
    done, _ = like_sequential(layout, RINGS, f"--load-sharing off --placement {file} --save-placement {file}")
    assert json.loads(file.read_text()) == given
    assert done.report["placement"]["between_workers"] == done.report["placement"]["between_ranks"] == 0


def test_a_run_with_a_given_placement_has_no_pilot_and_does_not_fold(tmp_path, blocks):
    (tmp_path / "in.json").write_text(json.dumps(blocks | {"ranks": 2, "threads": 1}))
    files = f"--placement {tmp_path}/in.json --save-placement {tmp_path}/out.json"
    done, _ = like_sequential(FOLDING, "--lps 64 --end-time 100000", files)
    assert (moves_across_ranks(done), done.report["placement"]["awake_ranks"]) == ([], 2)
    assert owners(tmp_path / "out.json") == owners(tmp_path / "in.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_gives_the_number_of_threads(tmp_path, blocks, encoding):
    (tmp_path / "p.json").write_text(json.dumps(by_ring(blocks, 1, 5), indent=1), encoding, newline="\r\n")
    done = execute([PLACED, *RINGS.split(), "--placement", "p.json", "--json", "r.json"], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "r.json").read_text())["layout"]["threads"] == 5


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        ({"format": 2}, "", "it has format 2, and this release reads format 1"),
        ({"model": "other"}, "", 'it is for the model "other", and this is "placed"'),
        ({}, "--lps 32", "its number of LPs is 64, and this run's is 32"),
        ({}, "--movable", "its LPs have other types"),
        ({"ranks": 2}, "", "its number of ranks is 2, and this run's is 1"),
        ({}, "--threads 3", "its number of threads is 2, and this run's is 3"),
        ({}, "--hint ring", "it parts LPs 0 and 32, which the model's group_by keeps together"),
        ({"workers": [[0, 32], [33, 31]]}, "", "it does not place LP 32"),
        ({"workers": [[0, 32], [31, 33]]}, "", "it places LP 31 twice"),
        ({"workers": [[0, 32], [32, 2**32 + 32]]}, "", "it places LP 64, and the model has 64 LPs"),
        ({"workers": [[0, 64]]}, "", "'workers' should have 2 lists, and has 1"),
        ({"workers": [[0, 64], [5, 0]]}, "", "workers[1] has a range of no LPs"),
        ({"workers": [[0, 32], [32]]}, "", "workers[1] should list a first id and a count"),
        ({"workers": [[-1, 33], [32, 32]]}, "", "workers[0] should list a first id and a count"),
        ({"lps": "64"}, "", "'lps' should be a whole number"),
        ('{"format": 1, "model": "pla', "", "it is damaged: parse error at line 1"),
        ('{"format": 1, "format": 1}', "", '"format" is given twice'),
        ("[]", "", "it is not a placement file: 'format' is missing"),
        (None, "", "No such file or directory"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_reason(tmp_path, blocks, change, options, reason):
    file = tmp_path / "p.json"
    if change is not None:
        file.write_text(change if isinstance(change, str) else json.dumps(blocks | change))
    refused = run(PLACED, THREADS, f"{RINGS} {options} --placement {file}", status=2)
    assert refused.stderr.startswith(f"placed: cannot use the placement {file}: ") and reason in refused.stderr
    assert (refused.stdout, refused.report) == ("", {})


def test_ranks_refuse_a_file_together(tmp_path, blocks):
    (tmp_path / "p.json").write_text(json.dumps(blocks))
    refused = run(PLACED, RANKS, f"{RINGS} --placement {tmp_path}/p.json", status=2)
    assert refused.stderr.count("its number of ranks is 1, and this run's is 2") == 1


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--placement {0}/p.json --trace {0}/p.json", "p.json is the file of the placement"),
        ("--out {0} --save-placement {0}/results.json", "results.json is the file of the results"),
        ("--save-placement {0}/absent/p.json", "No such file or directory"),
        ("--save-placement ''", "--save-placement needs a path"),
    ],
)
def test_paths_are_checked_before_the_run(tmp_path, blocks, options, reason):
    (tmp_path / "p.json").write_text(json.dumps(blocks))
    refused = run(PLACED, THREADS, f"{RINGS} {options.format(tmp_path)}", status=2)
    assert reason in refused.stderr and refused.stdout == ""
    assert json.loads((tmp_path / "p.json").read_text()) == blocks


@pytest.mark.parametrize("preempt", ["auto", "off", pytest.param("tick", marks=pytest.mark.slow)])
def test_threads_steal_long_events_and_keep_the_answer(preempt):
    options = f"--lps 5 --end-time 100 --preempt {preempt}"
    _, stolen = agree(program("coarse"), [SEQUENTIAL, Layout(threads=3)], options)
    assert stolen.engine["steals"] > 0
    assert "stealing_began" in [move["reason"] for move in stolen.report["placement"]["moves"]]
