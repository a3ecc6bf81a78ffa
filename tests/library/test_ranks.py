"""Starts each case of ranks_test.cpp in an MPI job of its own."""

import pytest

from harness import BUILD, ENVIRONMENT, Layout, execute


@pytest.mark.parametrize(
    ("case", "ranks"),
    [
        ("TheEngineStartsMpiOnceForManyRuns", 2),
        ("TwoHalvesRunDifferentModelsAtOnce", 4),
        ("MpiWithoutThreadsIsRefused", 2),
        pytest.param("ARankMayTakeItsTimeBetweenRunsAndAfterThem", 2, marks=pytest.mark.slow),
    ],
)
def test_on_ranks(case, ranks):
    command = [*Layout(ranks).launcher(), BUILD / "tests/library/library_test", f"--gtest_filter=OnRanks.{case}"]
    done = execute(command, env=ENVIRONMENT | {"TW_PEER_TIMEOUT": "3", "GTEST_COLOR": "no"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("[  PASSED  ] 1 test") == ranks
