"""Queues that are written as processes have the means that queueing theory gives. The seed is fixed."""

import pytest
from pytest import approx

from harness import LAYOUTS, RANKS, SEQUENTIAL, THREADS, agree, program, run

PROCESSES = program("processes")
LPS, WARM_UP, END = 12, 200, 20_200
MODELS = ["finite", "finite --variant impatient", "preemptive", "jackson"]


def results_of(model):
    return run(PROCESSES, SEQUENTIAL, f"--model {model} --lps {LPS} --warmup {WARM_UP} --end-time {END}").results


def area_of(tally):
    """The sum of the times that a tally holds, for each unit of time: by Little's law, a level's mean."""
    return tally["count"] * tally["mean"] / (END - WARM_UP)


@pytest.mark.parametrize(("variant", "leaving_rate"), [("patient", 0), ("impatient", 0.5)])
def test_m_m_c_k(variant, leaving_rate):
    arrival_rate, servers, room = 3, 2, 5
    weights = [1.0]
    for n in range(1, room + 1):
        weights.append(weights[-1] * arrival_rate / (min(n, servers) + leaving_rate * max(n - servers, 0)))
    chances = [weight / sum(weights) for weight in weights]
    busy = sum(min(n, servers) * chance for n, chance in enumerate(chances))
    waiting = sum(max(n - servers, 0) * chance for n, chance in enumerate(chances))

    results = results_of(f"finite --variant {variant}")
    assert results["lost"] / results["arrived"] == approx(chances[room], rel=0.01)
    assert results["usage.utilization"]["ratio"] == approx(busy / servers, rel=0.01)
    assert results["usage.queue"]["mean"] == approx(LPS * waiting, rel=0.01)
    assert results["usage.gave_up"] / (END - WARM_UP) == approx(LPS * waiting * leaving_rate, rel=0.01)
    assert results["stay.0"]["mean"] == approx((busy + waiting) / (arrival_rate * (1 - chances[room])), rel=0.01)
    # Only the customers who are present at the two ends part these.
    assert results["present"]["mean"] == approx(area_of(results["stay.0"]), rel=2e-4)
    if not leaving_rate:
        assert results["usage.queue"]["mean"] == approx(area_of(results["usage.wait"]), rel=2e-4)


def test_preemptive_priority():
    results = results_of("preemptive")
    for priority, load_above in ((2, 0), (1, 0.2), (0, 0.4)):
        assert results[f"stay.{priority}"]["mean"] == approx(1 / ((1 - load_above) * (0.8 - load_above)), rel=0.03)
    assert results["usage.utilization"]["ratio"] == approx(0.6, rel=0.01)


def test_a_jackson_network():
    routing = [[0, 0.6, 0.4], [0.3, 0, 0.2], [0.1, 0, 0.2]]
    rates = [0.0] * 3
    for _ in range(100):
        rates = [0.5 * (node == 0) + sum(rates[i] * routing[i][node] for i in range(3)) for node in range(3)]

    results = results_of("jackson")
    for node, rate in enumerate(rates):
        assert results[f"stay.{node}"]["mean"] == approx(1 / (1 - rate), rel=0.05)
    assert results["present"]["mean"] == approx(LPS / 3 * sum(rate / (1 - rate) for rate in rates), rel=0.04)
    assert results["present"]["mean"] == approx(sum(area_of(results[f"stay.{node}"]) for node in range(3)), rel=5e-4)


def test_the_clinic_has_the_waits_of_erlang_and_cobham():
    results = run(program("clinic"), SEQUENTIAL, "--warmup 500 --end-time 10000").results
    assert results["wait.urgent"]["mean"] == approx(0.26966, rel=0.02)
    assert results["wait.routine"]["mean"] == approx(1.34831, rel=0.03)
    assert results["waiting"]["mean"] == approx(64 * 2.58876, rel=0.03)


@pytest.mark.parametrize(
    "layouts", [[SEQUENTIAL, THREADS, RANKS], pytest.param(LAYOUTS, marks=pytest.mark.slow)], ids=["kinds", "all"]
)
@pytest.mark.parametrize("model", MODELS)
def test_each_layout_gives_the_same_means(model, layouts):
    options = f"--model {model} --lps {LPS} --warmup 50 --end-time 500"
    checked = run(PROCESSES, SEQUENTIAL, f"{options} --check")
    assert agree(PROCESSES, layouts, options)[0].answer == checked.answer
