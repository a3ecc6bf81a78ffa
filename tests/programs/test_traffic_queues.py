"""tw-traffic --dynamics queues against what can be worked out without it."""

import random

import pytest

from harness import KINDS, LAYOUTS, SEQUENTIAL, THREADS, agree, run
from test_traffic import CALM, TRAFFIC, assert_conserved, run_with_table, town, write_tntp

QUEUES = "--dynamics queues"


def by_link(table, column):
    return {int(row["link_id"]): float(row[column] or "nan") for row in table}


def test_a_bottleneck_fills_the_road_before_it_and_holds_up_cars_that_turn_off(tmp_path):
    links = [(1, 2, 3000, 1, 1), (2, 3, 600, 1, 1), (2, 4, 3000, 1, 1)]
    options = f"{write_tntp(tmp_path, links, {(1, 3): 1200, (1, 4): 600})} {CALM} --warmup 7200 --end-time 36000"
    assert by_link(run_with_table(options)[1], "flow_per_hour")[3] == pytest.approx(600, rel=0.05)
    done, table = run_with_table(f"{options} {QUEUES}")
    assert by_link(table, "flow_per_hour") == pytest.approx({1: 900, 2: 600, 3: 300}, rel=0.05)
    # By Little's law, a full link holds 4 minutes of its capacity: 200 and 40 cars.
    assert by_link(table, "mean_time_s") == pytest.approx({1: 800, 2: 240, 3: 60}, rel=0.03)
    assert done.results["gridlocks"] == 0


def test_roads_that_merge_take_turns_with_the_cars_that_start_there(tmp_path):
    links = [(1, 3, 3000, 1, 1), (2, 3, 3000, 1, 1), (3, 4, 900, 1, 1)]
    road = write_tntp(tmp_path, links, {(1, 4): 2000, (2, 4): 500, (3, 4): 1000})
    table = run_with_table(f"{road} {CALM} {QUEUES} --warmup 3600 --end-time 7200")[1]
    assert by_link(table, "flow_per_hour") == pytest.approx({1: 300, 2: 300, 3: 900}, abs=1)


@pytest.mark.parametrize("hindrance", ["--speed-spread 0.2 --stop-rate 0", "--speed-spread 0 --stop-rate 0.3"])
def test_a_slow_or_stopped_car_holds_those_behind(tmp_path, hindrance):
    road = write_tntp(tmp_path, [(1, 2, 0, 10, 10)], {(1, 2): 600})
    options = f"{road} {hindrance} --accident-rate 0 --end-time 100000"
    draw = random.Random(1)
    now = last_exit = total = 0.0
    for _ in range(50000):
        now += draw.gammavariate(2, 3)
        if "spread 0.2" in hindrance:
            alone = 600 / (1 + min(max(draw.gauss(0, 0.2), -0.75), 0.75))
        else:
            alone = 600 + (min(max(draw.gauss(600, 300), 0), 1200) if draw.random() < 0.05 else 0)
        last_exit = max(last_exit, now + alone)
        total += last_exit - now
    held, passing = (run(TRAFFIC, SEQUENTIAL, f"{options} {more}").results["travel_time"] for more in (QUEUES, ""))
    assert held["mean"] == pytest.approx(total / 50000, rel=0.04)
    assert held["mean"] > 1.3 * passing["mean"]


def test_an_accident_traps_the_cars_that_are_already_there(tmp_path):
    road = write_tntp(tmp_path, [(1, 2, 1000, 10, 10)], {(1, 2): 600})
    crash = "--speed-spread 0 --stop-rate 0 --accident-rate 1e9 --accident-time 1e9 --warmup 3600 --end-time 7200"

    def completed(dynamics):
        options, calm = f"{road} --dynamics {dynamics}", tmp_path / dynamics
        run(TRAFFIC, SEQUENTIAL, f"{options} {CALM} --snapshot {calm} --snapshot-at 3600")
        results = run(TRAFFIC, SEQUENTIAL, f"{options} {crash} --branch {calm}").results
        assert results["accidents"] == 1
        return results["trips_completed"]

    # A hundred cars are on the road, and each one that joins them has a chance of a fifth to cause the accident.
    assert completed("queues") < 40 < 80 < completed("delays")


def test_an_accident_holds_even_the_first_car(tmp_path):
    road = write_tntp(tmp_path, [(1, 2, 1000, 100, 100)], {(1, 2): 600})
    crash = "--speed-spread 0 --stop-rate 0 --accident-rate 1e9 --accident-time 1e9 --end-time 20000"
    results = run(TRAFFIC, SEQUENTIAL, f"{road} {QUEUES} {crash}").results
    assert (results["accidents"], results["trips_completed"]) == (1, 0)


def test_accidents_are_likeliest_on_a_half_full_road_and_it_clears_after_them(tmp_path):
    def results(capacity, volume, options):
        road = write_tntp(tmp_path, [(1, 2, capacity, 10, 10)], {(1, 2): volume})
        options += " --speed-spread 0 --stop-rate 0 --end-time 200000"
        return run(TRAFFIC, SEQUENTIAL, f"{road} {QUEUES} {options}").results

    def risk(volume):
        each = results(1000, volume, "--accident-rate 3000 --accident-time 0")
        return each["accidents"] / each["trips_completed"]

    # The road is 2.5%, 22.5% and 100% full, and the chance at the peak is a half.
    assert [risk(100), risk(900), risk(3000)] == pytest.approx([0.030, 0.197, 0.022], rel=0.2)
    cleared = results(1000, 300, "--accident-rate 10 --accident-time 600")
    assert cleared["accidents"] > 0 and cleared["travel_time"]["max"] > 900 and cleared["cars_on_road"] < 200


def test_free_flow_is_the_same_under_either_dynamics(tmp_path):
    options = f"{write_tntp(tmp_path, *town(2), first_thru=7)} --free-flow --demand-scale 5 --segment-km 0.4"
    queued, delayed = (run_with_table(f"{options} {more}") for more in (QUEUES, ""))
    assert queued[1] == delayed[1]
    assert queued[0].results["travel_time"] == pytest.approx(delayed[0].results["travel_time"])


def ring(folder, minutes=0.2):
    """Four one-way links, on which every trip takes three. Cars enter for ten minutes, far above the capacity."""
    links = [(node, node % 4 + 1, 900, 0.2, minutes if node == 1 else 0.2) for node in range(1, 5)]
    (folder / "rush.csv").write_text("time_period,factor\n0700_0710,1\n")
    road = write_tntp(folder, links, {(node, (node + 2) % 4 + 1): 1500 for node in range(1, 5)})
    return f"{road} {QUEUES} --departure-profile {folder}/rush.csv --end-time 1e6"


@pytest.mark.parametrize("minutes", [0.2, 0])
def test_gridlock_is_counted_and_every_car_gets_out(tmp_path, minutes):
    options = f"{ring(tmp_path, minutes)} {CALM}"
    done = agree(TRAFFIC, KINDS, options)[0]
    assert_conserved(done.results)
    assert (done.answer["outcome"], done.results["cars_on_road"]) == ("drained", 0)
    assert 100 < done.results["gridlocks"] < done.answer["end_time"] / 10


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_a_jammed_town_empties_with_one_answer(tmp_path, seed):
    links, trips = town(seed)
    links = [(a, b, 300, km, minutes / 8) for a, b, _, km, minutes in links]
    (tmp_path / "rush.csv").write_text("time_period,factor\n0700_0710,8\n")
    options = f"{write_tntp(tmp_path, links, trips if seed % 2 else None, first_thru=7)} {QUEUES} --end-time 1e7"
    options += " --reroute-every 600" if seed % 2 else " --arrival-gap 30 --leave-chance 0.05"
    done = agree(TRAFFIC, KINDS, f"{options} --departure-profile {tmp_path}/rush.csv --segment-km 0.5")[0]
    assert_conserved(done.results)
    assert done.results["cars_on_road"] == 0
    # Cars that reroute may avoid every ring, but those that turn at random cannot.
    assert seed % 2 or done.results["gridlocks"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["balanced", "unbalanced"])
def test_presets_give_one_answer_on_every_layout(preset):
    done = agree(TRAFFIC, LAYOUTS, f"--preset {preset} {QUEUES} --end-time 5000 --accident-rate 20")[0]
    assert_conserved(done.results)
    assert min(done.results["accidents"], done.results["stops"]) > 0


def test_a_gridlocked_ring_passes_the_check_and_resumes(tmp_path):
    options = ring(tmp_path)
    whole = run(TRAFFIC, SEQUENTIAL, f"{options} --snapshot {tmp_path}/saved --snapshot-at 900")
    assert whole.results["gridlocks"] > 0
    assert run(TRAFFIC, SEQUENTIAL, f"{options} --check").answer == whole.answer
    assert run(TRAFFIC, THREADS, f"{options} --resume {tmp_path}/saved").answer == whole.answer


def test_rerouting_avoids_a_road_that_other_cars_queue_back_onto(tmp_path):
    # The cars for node 3 fill link 2, which has capacity to spare. Those for node 4 can go round it by link 5.
    links = [(1, 2, 0, 1, 1), (2, 5, 9000, 1, 1), (5, 3, 300, 1, 1), (5, 4, 9000, 1, 1), (1, 4, 9000, 10, 10)]
    road = write_tntp(tmp_path, links, {(2, 3): 600, (1, 4): 600})
    table = run_with_table(f"{road} {CALM} {QUEUES} --reroute-every 300 --warmup 3600 --end-time 7200")[1]
    assert by_link(table, "cars")[1] == 0 and by_link(table, "cars")[5] == pytest.approx(600, rel=0.1)
