"""The predictor, on cases whose answers are known. Time is virtual, so every run repeats exactly."""

import pytest

from harness import SEQUENTIAL, execute, program, run
from many_cores import predict_workload
from myrinet import options_for, predict_pcs
from predictor import PREDICT, gain, predict, predict_modes, ratio
from setups import MYRINET, PAPERS, SIGNALS, coarse, scaled

# No LP ever sends to another, so a worker does nothing but run events.
INDEPENDENT = {"lps": 4, "threads": 4, "route": "self", "job_us": 200, "end_time": 1000}


def test_a_seed_repeats_exactly():
    inputs = {**coarse(2, 300, 200), "ranks": 2}
    assert predict(inputs) == predict(inputs)
    assert predict(inputs)["digest"] != predict({**inputs, "seed": 2})["digest"]


def test_one_worker_takes_the_sum_of_its_events():
    figures = predict({**INDEPENDENT, "threads": 1})
    assert figures["wall_seconds"] == pytest.approx(figures["committed"] * 200e-6, rel=0.02)


def test_ticks_that_find_nothing_cost_their_share():
    runs = predict_modes({**INDEPENDENT, "tick_us": 50, "interrupt_take_us": 5}, ["tick", "auto"], seeds=3)
    assert gain(runs["tick"], runs["off"]).mean == pytest.approx(-10, abs=1)
    assert gain(runs["auto"], runs["off"]).mean == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("layout", ["threads", "ranks"])
def test_preemption_pays_on_coarse_events_unless_interrupts_are_slow(layout):
    inputs = {**coarse(2, 300, 500), layout: 2}
    runs = predict_modes(inputs, ["auto"], seeds=4)
    assert 5 < gain(runs["auto"], runs["off"]).mean < 16
    assert ratio(runs["auto"], "preempted_rollbacks", "rollbacks") > 0.25
    slow = predict_modes({**inputs, "interrupt_latency_us": 3000}, ["auto"], seeds=4)
    assert gain(slow["auto"], slow["off"]).mean < 3


@pytest.mark.parametrize(("layout", "event_us", "least_speedup"), [("threads", 5, 1.4), ("ranks", 45, 1.5)])
def test_workers_look_at_their_mail_between_short_events_where_rollbacks_are_common(layout, event_us, least_speedup):
    errands = {"errands": 1, "errand_us": event_us, "hosts": "one", "latency_us": 0.5, "idle_us": 0.5}
    figures = predict({"lps": 4, "job_us": event_us, "end_time": 1000, "preempt": "off", layout: 2, **errands})
    assert figures["committed"] * event_us * 1e-6 / figures["wall_seconds"] > least_speedup


def test_auto_interrupts_events_that_are_too_short_for_the_papers_threshold():
    runs = predict_modes(
        {**coarse(2, 45, 1000), "lengths": "even", "threads": 2, "tick_us": 1e5}, ["ipi", "auto"], seeds=2
    )
    assert runs["ipi"][0]["ipis_sent"] == 0
    assert gain(runs["auto"], runs["off"]).mean > 3


@pytest.mark.parametrize(("poll_us", "is_armed"), [(0, False), (1, True)])
def test_auto_flags_an_event_too_short_for_an_ipi_only_if_it_polls_as_it_works(poll_us, is_armed):
    figures = predict({**coarse(2, 12, 1000), "lengths": "even", "threads": 2, "idle_us": 0.5, "poll_us": poll_us})
    assert (figures["abandoned"] > 0) == is_armed


def test_auto_stops_preempting_where_that_saves_nothing():
    """Among so many LPs, a message that comes before the running event is seldom for that event's own."""
    urgent = {"errands": 1, "errand_delay": 1e-5}
    inputs = {**SIGNALS, **urgent, "lps": 1024, "threads": 2, "end_time": 5, "idle_us": 3, "tick_us": 1e5}
    runs = predict_modes(inputs, ["ipi", "auto"], seeds=2)
    assert runs["auto"][0]["ipis_sent"] < runs["ipi"][0]["ipis_sent"] / 2


@pytest.mark.parametrize("setup", [each for setups in PAPERS.values() for each in setups], ids=lambda each: each.name)
def test_each_setup_is_preempted_by_its_papers_mechanism(setup):
    runs = predict_modes({**setup.inputs, "end_time": setup.inputs["end_time"] / 10}, [setup.mode], seeds=1)
    (off,), (on,) = runs["off"], runs[setup.mode]
    assert off["abandoned"] + off["suspended"] == 0
    assert on["abandoned"] + on["suspended"] > 0
    assert (on["ipis_sent"] > 0) == (setup.mode == "ipi")


def test_the_real_pcs_is_peeked_at_and_left_at_its_polls_and_gives_the_real_answer():
    options = options_for(8, 0.1, 60)
    runs = predict_modes(MYRINET | {"call_us": 20}, ["poll"], 1, lambda inputs: predict_pcs(options, inputs))
    (off,), (on,) = runs["off"], runs["poll"]
    assert on["digest"] == run(program("tw-pcs"), SEQUENTIAL, options).report["digest"]
    assert off["peek_hits"] == off["abandoned"] == 0
    assert on["peek_hits"] >= on["abandoned"] > 50


def test_a_workers_time_is_all_accounted_for():
    figures = predict({**coarse(2, 300, 500), "threads": 2})
    assert figures["awake_seconds"] == pytest.approx(2 * figures["wall_seconds"], rel=0.02)


def test_load_sharing_evens_out_a_model_once():
    # The LPs that have work are all in the first stripe.
    inputs = {"lps": 32, "idle_lps": 96, "jobs": 4, "threads": 2, "job_us": 50, "end_time": 200, "idle_us": 5}
    off, on = (predict({**inputs, "load_sharing": choice}) for choice in ("off", "on"))
    assert on["digest"] == off["digest"]
    assert off["migrations"] == 0
    assert 12 <= on["migrations"] <= 24
    assert on["wall_seconds"] < 0.65 * off["wall_seconds"]


def test_load_sharing_folds_workers_that_only_wait_for_each_other():
    inputs = {"lps": 2, "threads": 2, "job_us": 0.05, "end_time": 100_000}
    off, on = (predict({**inputs, "load_sharing": choice}) for choice in ("off", "on"))
    assert on["digest"] == off["digest"]
    assert (off["active_workers"], on["active_workers"]) == (2, 1)
    assert on["wall_seconds"] < off["wall_seconds"]


def test_threads_steal_long_events_from_each_other():
    inputs = {**coarse(6, 300, 300), "threads": 3, "jobs": 1}
    off, on = (predict({**inputs, "load_sharing": choice}) for choice in ("off", "on"))
    assert on["digest"] == off["digest"]
    assert off["steals"] == 0
    assert on["steals"] > on["committed"] / 10
    assert on["wall_seconds"] < 0.9 * off["wall_seconds"]
    assert on["awake_seconds"] == pytest.approx(3 * on["wall_seconds"], rel=0.03)


def test_threads_do_not_steal_short_events():
    assert predict({"lps": 12, "threads": 3, "job_us": 2, "end_time": 2000, "load_sharing": "on"})["steals"] == 0


def test_a_real_model_is_charged_its_events():
    costs = {"bare_us": 0.1, "logged_us": 0.2, "most_us": 20_000}
    assert predict_workload("circuit", {"threads": 1}, costs)["speedup"] == pytest.approx(1, abs=0.02)
    assert 3 < predict_workload("circuit", {"threads": 4}, costs)["speedup"] < 4


def test_gvt_latency_follows_the_network():
    near, far = (predict({**scaled(8), "latency_us": us}) for us in (20, 200))
    for figures, us in ((near, 20), (far, 200)):
        assert us < 1e6 * figures["wall_seconds"] / figures["gvt_rounds"] < 1.5 * us  # One hop.
        assert us < figures["gvt_latency_us"] < 5 * us


def test_a_rank_costs_no_more_among_more_ranks():
    few, many = predict(scaled(24)), predict(scaled(96))
    assert many["most_token_packets"] <= 16 * many["gvt_rounds"]
    assert many["gvt_latency_us"] < 2 * few["gvt_latency_us"]
    assert many["peak_budget_bytes"] < 1.5 * few["peak_budget_bytes"]


def test_a_rank_keeps_no_buffers_for_each_peer():
    ranks = 96
    all_peers, few_peers = (predict({**scaled(ranks), "route": route}) for route in ("anywhere", "neighbour"))
    # The simulated network's own record of each pair is in this too.
    assert (all_peers["final_heap_bytes"] - few_peers["final_heap_bytes"]) / ranks**2 < 300


@pytest.mark.parametrize("word", ["ranks", "ranks=0", "job_us=soon", "preempt=always", "latency=2"])
def test_bad_input_is_refused_by_name(word):
    done = execute([PREDICT, word])
    assert done.returncode == 2
    assert word.partition("=")[0] in done.stderr
