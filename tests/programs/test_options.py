"""The command line, config files and the build function."""

import json
import os

import pytest

from harness import MPIRUN, RANKS, SEQUENTIAL, THREADS, Layout, execute, program, run

MODEL = program("options")


def parameters(options):
    return run(MODEL, SEQUENTIAL, options).report["parameters"]


def complaint(options, layout=SEQUENTIAL, status=2, env=None):
    """The one line that the program itself wrote; mpirun adds others."""
    refused = run(MODEL, layout, options, status=status, env=env)
    assert (refused.stdout, refused.report) == ("", {})
    (line,) = (line for line in refused.stderr.splitlines() if line.startswith("options: "))
    return line.removeprefix("options: ")


def test_every_type_is_set_and_reported():
    found = parameters(
        "--lps 3 --small -128 --large 18446744073709551615 --call-rate inf --share 0.1 --fast --label=--odd "
        "--map 'a b/c' --means 1e3,2 inf --names a,b c --lps 4"
    )
    assert found == {
        "lps": 4,
        "small": -128,
        "large": 2**64 - 1,
        "call-rate": "inf",
        "share": 0.1,
        "fast": True,
        "label": "--odd",
        "map": "a b/c",
        "means": [1000, 2, "inf"],
        "names": ["a,b", "c"],
        "preset": "short",
        "transport": 0,
        "build": "",
        "on-rank": "",
    }
    assert parameters("--fast --fast=false --label=").items() >= {"fast": False, "label": ""}.items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lsp 3", "unknown option --lsp; did you mean --lps?"),
        ("--frobnicate", "unknown option --frobnicate; --help lists the options"),
        ("--lps 3 4", "unexpected '4'; --help lists the options"),
        ("-x", "unexpected '-x'; --help lists the options"),
        ("--label", "--label needs a value"),
        ("--lps 0", "--lps must be at least 1, not '0'"),
        ("--lps x --lps 2", "--lps must be a whole number, not 'x'"),
        ("--lps 4294967296", "--lps must be at most 4294967295, not '4294967296'"),
        ("--seed -1", "--seed must be at least 0, not '-1'"),
        ("--call-rate nan", "--call-rate must be a number, not 'nan'"),
        ("--means 1 0", "--means must be above 0, not '0'"),
        ("--share 0.2", "--share must be from 0 to 0.1, not '0.2'"),
        ("--preset Long", "--preset must be one of short, long, not 'Long'"),
        ("--end-time -1", "--end-time must be at least 0, not '-1'"),
        ("--preempt on", "--preempt must be one of auto, off, poll, tick, ipi, not 'on'"),
        ("--memory-limit 256", "--memory-limit must be a size such as 256M or 1.5G, not '256'"),
        ("--out ''", "--out needs a path"),
        ("--snapshot-every 5", "--snapshot-every needs --snapshot DIR"),
        ("--threads 2", "--sync sequential runs on one thread, but --threads is 2"),
        ("--tw-transport ucx", "--tw-transport ucx has no ranks to connect; start two or more with mpirun or srun"),
        ("--config absent.toml", "cannot read the config file absent.toml: No such file or directory"),
        ("--config .", "cannot read the config file .: Is a directory"),
    ],
)
def test_a_bad_option_is_named(options, message):
    assert complaint(options) == message


def test_the_engines_options_are_always_reachable_by_prefix():
    report = run(MODEL, SEQUENTIAL, "--transport 5 --tw-transport mpi --tw-seed 9").report
    assert (report["parameters"]["transport"], report["seed"]) == (5, 9)


def test_a_preset_fills_in_only_what_was_not_given(tmp_path):
    filled = run(MODEL, SEQUENTIAL, "--preset long").report
    assert (filled["parameters"]["lps"], filled["end_time"], filled["parameters"]["means"]) == (7, 20, [0, 20])
    (tmp_path / "c").write_text("lps = 2")
    kept = run(MODEL, SEQUENTIAL, f"--preset long --end-time 10 --warmup 3 --config {tmp_path}/c").report
    assert (kept["parameters"]["lps"], kept["end_time"], kept["parameters"]["means"]) == (2, 10, [3, 10])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_line_overrides_later_config_files_which_override_earlier_ones(tmp_path, encoding):
    first = 'lps = 5\ncall_rate = 2\nsmall = 1\nlabel = "Zürich #2"\nmeans = 3, 4 5\nnames = ["a b"]\nfast = true\n'
    (tmp_path / "first").write_text(first, encoding=encoding, newline="\r\n")
    (tmp_path / "second").write_text("SMALL = 2\nlps = 6")
    found = parameters(f"--lps 7 --config {tmp_path}/first --config {tmp_path}/second")
    wanted = {"lps": 7, "call-rate": 2, "small": 2, "label": "Zürich #2", "means": [3, 4, 5], "names": ["a b"]}
    assert found.items() >= (wanted | {"fast": True}).items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nsede = 1", "2: unknown option 'sede'; did you mean --seed?"),
        ("lps = 0", "1: lps must be at least 1, not '0'"),
        ("lps = [1, 2]", "1: lps takes one value, not a list"),
        ("call-rate = 1\ncall_rate = 2", "2: call_rate is already set on line 1"),
        ("config = other", "1: config belongs on the command line"),
    ],
)
def test_a_bad_config_line_is_named(tmp_path, text, message):
    (tmp_path / "c").write_text(text)
    assert complaint(f"--config {tmp_path}/c") == f"{tmp_path}/c:{message}"


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("option-twice", "the option --lps is declared twice"),
        ("no-dashes", "the option 'cells' must be --"),
        ("engine-prefix", "--tw-cells begins with --tw-"),
        ("table-path", "the table name '../up' must be"),
        ("headers", "the table 'pairs' needs as many headers as columns: 2, not 1"),
        ("statistic-twice", "the tally name 'calls' is already in use"),
    ],
)
def test_a_wrong_declaration_is_the_models_fault(mistake, words):
    assert words in complaint("", status=1, env={"MISTAKE": mistake})


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--lps 0", 2, "--lps must be at least 1, not '0'"),
        ("--sync sequential", 2, "--sync sequential runs in one process, but 2 ranks were started"),
        ("--build refuse", 2, "the map has no roads"),
        ("--build refuse --on-rank 1", 2, "rank 1: the map has no roads"),
        ("--build throw --on-rank 0", 1, "rank 0: the planner broke"),
        ("--build allocate --on-rank 1", 3, "rank 1: out of memory"),
        ("--build ask", 1, 'given("--nothing"): there is no such option'),
        ("--build more-lps --on-rank 1", 2, "rank 1: the number of LPs is '3' here but '2' on rank 0"),
    ],
)
def test_ranks_complain_once(options, status, message):
    # Otherwise mpirun waits a second before it returns a failure.
    assert complaint(options, RANKS, status, env={"OMPI_MCA_odls_base_sigkill_timeout": "0"}).startswith(message)


def test_ranks_with_different_options_all_end_with_status_2():
    rank = ["-np", "1", "sh", "-c", '"$@"; echo "status $?"', "sh", MODEL]
    done = execute([*MPIRUN, *rank, ":", *rank, "--seed", "2"])
    assert done.stdout == "status 2\n" * 2
    assert done.stderr.count("rank 1: --seed is '2' here but '1' on rank 0") == 1


def test_ranks_whose_events_differ_are_refused():
    done = execute([*MPIRUN, "-np", "1", MODEL, ":", "-np", "1", program("options_rebuilt")])
    assert (done.returncode, done.stderr.count("rank 1: the hash of the events' types is")) == (2, 1), done.stderr


@pytest.mark.parametrize(("second", "status"), [("abc", 0), ("abd", 2), (None, 2)])
def test_ranks_must_read_the_same_input(tmp_path, second, status):
    ranks = []
    for host, notes in (("a", "abc"), ("b", second)):
        (tmp_path / host).mkdir()
        if notes:
            (tmp_path / host / "notes").write_text("long " * 50_000 + notes)
        ranks += [":", "-np", "1", "-wdir", tmp_path / host, MODEL, "--build", "read"]
    done = execute([*MPIRUN, *ranks[1:]])
    assert done.returncode == status, done.stderr
    assert done.stderr.count("rank 1: the checksum of notes is") == (1 if status else 0)


def test_what_the_build_function_prints_appears_once():
    talked = run(MODEL, Layout(3, 1), "--build talk")
    assert talked.stdout == "from puts\nfrom cout\n"
    assert talked.stderr == "from cerr\noptions: warning: the map is old\n"


def test_a_rank_that_exits_while_building_is_heard():
    assert "last words" in run(MODEL, RANKS, "--build exit --on-rank 1", status=9).stderr


def test_help_and_version_print_once_and_run_nothing():
    helped = run(MODEL, RANKS, "--help --lps 0")
    assert (helped.stdout.count("Takes an option of each type"), helped.report) == (1, {})
    assert "Usage: tw-pcs [OPTIONS]" in run(program("tw-pcs"), SEQUENTIAL, "--help").stdout
    for words in ("--lps N", "Number of LPs (at least 1; default 2)", "--means X...", "--tw-transport", "default 10"):
        assert words in helped.stdout
    release = run(MODEL, SEQUENTIAL).report["version"]
    assert run(MODEL, RANKS, "--version").stdout == f"options (TimeWarp {release})\n"


def test_a_warm_up_that_lasts_the_whole_run_draws_a_warning():
    assert "warm-up of 10 lasts the whole run" in run(MODEL, THREADS, "--warmup 10").stderr


def test_default_threads_follow_the_affinity_mask():
    one_cpu = {min(os.sched_getaffinity(0))}
    done = execute([MODEL, "--quiet", "--json", "/dev/stdout"], preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert json.loads(done.stdout)["layout"]["threads"] == 1


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="no binding can narrow one CPU")
@pytest.mark.open_mpi
def test_a_binding_that_crowds_the_workers_draws_one_warning():
    def warnings(binding, threads):
        done = execute(
            [MPIRUN[0], "-np", "2", "--use-hwthread-cpus", "--bind-to", binding, MODEL, "--threads", threads]
        )
        assert done.returncode == 0, done.stderr
        return done.stderr.count("give mpirun --bind-to none")

    assert (warnings("hwthread", "2"), warnings("hwthread", "1"), warnings("none", "2")) == (1, 0, 0)
