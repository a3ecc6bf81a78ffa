"""Each transport gives the one answer, works with preemption and faults, and is refused by name if unavailable."""

import os

import pytest

from harness import IS_OPEN_MPI, RANKS, Layout, agree, expected, program, run, script

slow = pytest.mark.slow
GATED = program("gated")
each_transport = pytest.mark.parametrize("transport", ["mpi", "ucx", "ofi"])


@each_transport
@pytest.mark.parametrize("layout", [Layout(3, 2), pytest.param(Layout(8, 1), marks=slow)])
def test_the_answer_is_the_sequential_one(transport, layout):
    (done,) = agree(program("ties"), [layout], f"--transport {transport}", expected("ties"))
    assert done.report["layout"]["transport"] == transport


@each_transport
@pytest.mark.parametrize("layout", [Layout(2, 3), pytest.param(Layout(3, 4), marks=slow)])
def test_several_channels_give_the_sequential_answer(transport, layout):
    (done,) = agree(program("ties"), [layout], f"--transport {transport} --channels 3", expected("ties"))
    assert done.report["layout"]["channels"] == 3


@pytest.mark.skipif(IS_OPEN_MPI, reason="the hang is MPICH's")
def test_mpich_shuts_down_over_tcp():
    """Left to itself, MPICH 4.0 hangs at the end of about half of these runs."""
    over_tcp = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self"}
    for _ in range(12):
        assert run(program("tw-phold"), Layout(3, 1), "--end-time 2", env=over_tcp).stderr == ""


def test_a_rank_of_many_workers_opens_more_channels_by_itself():
    few, many = agree(program("ties"), [Layout(2, 2), Layout(2, 17)], stdout=expected("ties"))
    assert [each.report["layout"]["channels"] for each in (few, many)] == [1, 2]


@slow
@each_transport
def test_ticks_interrupt_events(transport):
    options = f"--transport {transport} --preempt tick --tick-us 100 --load-sharing off"
    (done,) = agree(program("coarse"), [RANKS], options, expected("coarse"))
    assert done.engine["ticks"] > 0
    assert done.engine["abandoned"] > 0


@each_transport
@pytest.mark.parametrize("fault", ["null", pytest.param("abort", marks=slow), pytest.param("divide", marks=slow)])
def test_faults_are_contained(transport, fault):
    options = f"--transport {transport} --fault {fault} --load-sharing off"
    (done,) = agree(program("dark_side"), [RANKS], options, expected("dark_side"))
    assert done.engine["faults_contained"] > 0
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("transport", "variable", "reason"),
    # Debian's MPICH runs on UCX itself, and so would not start.
    [pytest.param("ucx", "UCX_TLS", "ucp_init", marks=pytest.mark.open_mpi), ("ofi", "FI_PROVIDER", "no provider")],
)
def test_a_library_without_a_device_is_refused_once(transport, variable, reason):
    refused = run(GATED, Layout(3, 1), f"--transport {transport}", status=2, env={variable: "absent"})
    assert refused.stderr.count(f"--transport {transport} is unavailable on rank 0") == 1
    assert reason in refused.stderr


@pytest.mark.parametrize(("transport", "library"), [("ucx", "libucp.so.0"), ("ofi", "libfabric.so.1")])
@pytest.mark.open_mpi
@pytest.mark.skipif("CONDA_PREFIX" in os.environ, reason="conda's linker puts its own folder before LD_LIBRARY_PATH")
def test_a_library_that_one_rank_cannot_load_is_refused_once(transport, library, tmp_path):
    (tmp_path / library).touch()
    body = f'[ "$PMIX_RANK" = 1 ] && export LD_LIBRARY_PATH={tmp_path}\nexec {GATED} "$@"'
    wrapper = script(tmp_path / "wrapper", body)
    refused = run(wrapper, Layout(3, 1), f"--transport {transport}", status=2)
    assert refused.stderr.count(f"--transport {transport} is unavailable on rank 1") == 1
    assert library in refused.stderr


@each_transport
@pytest.mark.parametrize(("model", "options"), [("ties", ""), ("dark_side", "--fault loop")])
def test_a_progress_thread_with_a_core_of_its_own(transport, model, options):
    # hwloc pretends that there are cores to spare, so this runs on any machine.
    cores = {"HWLOC_SYNTHETIC": "core:6 pu:1"}
    done = run(program(model), Layout(2, 2), f"--transport {transport} {options}", env=cores)
    assert done.report["layout"]["progress"] == "dedicated"
    assert done.stdout == expected(model)
