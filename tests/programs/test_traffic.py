"""tw-traffic against what can be worked out without it."""

import csv
import itertools
import math
import random
import statistics

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, Layout, agree, program, run, start

TRAFFIC = program("tw-traffic")
CALM = "--speed-spread 0 --stop-rate 0 --accident-rate 0"


def write_tntp(folder, links, trips=None, first_thru=1):
    """`links` are (from, to, capacity, km, minutes), and `trips` maps pairs to volumes. Returns the options."""
    rows = "".join("\t".join(map(str, link)) + "\t0.15\t4\t;\n" for link in links)
    (folder / "x_net.tntp").write_text(
        f"<FIRST THRU NODE> {first_thru}\n<NUMBER OF LINKS> {len(links)}\n<END OF METADATA>\n{rows}"
    )
    options = f"--network {folder}/x_net.tntp --length-unit km"
    if trips is None:
        return options
    (folder / "x_trips.tntp").write_text("".join(f"Origin {o}\n{d} : {volume};\n" for (o, d), volume in trips.items()))
    return f"{options} --trips {folder}/x_trips.tntp"


def town(seed):
    """A grid of unequal streets, with six zones that each have two connectors which take no time."""
    draw = random.Random(seed)
    links = []
    for x, y in itertools.product(range(6), repeat=2):
        for dx, dy in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            if 0 <= x + dx < 6 and 0 <= y + dy < 6:
                links.append((7 + x + 6 * y, 7 + x + dx + 6 * (y + dy), 900, 1, draw.randint(5, 30) / 10))
    for zone in range(1, 7):
        for node in draw.sample(range(7, 43), 2):
            links += [(zone, node, 9000, 0, 0), (node, zone, 9000, 0, 0)]
    return links, {pair: draw.randint(10, 200) for pair in itertools.permutations(range(1, 7), 2)}


def shortest_seconds(links, origin, first_thru):
    """By Bellman and Ford."""
    best = {origin: 0.0}
    for _ in links:
        for tail, head, _, _, minutes in links:
            if tail in best and (tail == origin or tail >= first_thru):
                best[head] = min(best.get(head, math.inf), best[tail] + 60 * minutes)
    return best


def run_with_table(options, layout=SEQUENTIAL):
    with start(TRAFFIC, layout, f"{options} --out out") as running:
        return running.finish(), list(csv.DictReader(running.read("out/links.csv").splitlines()))


def assert_conserved(results):
    assert results["trips_started"] == results["trips_completed"] + results["cars_on_road"]
    assert results["trips_completed"] == results["travel_time"]["count"] > 0


@pytest.mark.parametrize(("preset", "lps"), [("balanced", 137), ("unbalanced", 1025)])
def test_presets_conserve_cars_and_give_one_answer(preset, lps):
    options = f"--preset {preset} --end-time 10000 --accident-rate 20"
    results = agree(TRAFFIC, [SEQUENTIAL, THREADS, Layout(3, 2)], options)[0].results
    assert_conserved(results)
    assert min(results["accidents"], results["stops"], results["cars_on_road"]) > 0
    first, table = run_with_table(f"--preset {preset} --end-time 1")
    km = first.report["parameters"]["segment-km"] or math.inf
    junctions = {row["from_node_id"] for row in table}
    assert len(junctions) + sum(max(1, math.ceil(float(row["length_km"]) / km)) for row in table) == lps


def test_routed_cars_are_conserved_at_every_node_and_on_every_layout(tmp_path):
    options = write_tntp(tmp_path, *town(1), first_thru=7) + " --end-time 7200 --accident-rate 30 --accident-time 300"
    outcomes = [run_with_table(options, layout) for layout in KINDS]
    done, table = outcomes[0]
    assert all((each.answer, rows) == (done.answer, table) for each, rows in outcomes)
    assert_conserved(done.results)
    assert done.results["accidents"] > 0

    def cars(end, nodes):
        return sum(int(row["cars"]) for row in table if int(row[end]) in nodes)

    assert cars("from_node_id", range(1, 7)) == done.results["trips_started"]
    assert cars("to_node_id", range(1, 7)) == done.results["trips_completed"]
    waiting = [cars("to_node_id", [node]) - cars("from_node_id", [node]) for node in range(7, 43)]
    assert min(waiting) >= 0
    assert sum(waiting) == done.results["cars_on_road"]


@pytest.mark.parametrize("segment_km", [0, 0.3])
def test_free_flow_trips_take_the_shortest_time(tmp_path, segment_km):
    links, trips = town(2)
    best = {origin: shortest_seconds(links, origin, 7) for origin in range(1, 7)}
    times = {(origin, to): best[origin][to] for origin, to in trips}
    assert any(times[origin, to] > shortest_seconds(links, origin, 1)[to] for origin, to in trips)
    options = write_tntp(tmp_path, links, trips, first_thru=7)
    done = run(TRAFFIC, SEQUENTIAL, f"{options} --free-flow --segment-km {segment_km} --warmup 3600 --end-time 111600")
    tally, volume = done.results["travel_time"], sum(trips.values())
    assert tally["mean"] == pytest.approx(sum(trips[pair] * times[pair] for pair in trips) / volume, rel=0.01)
    assert (tally["min"], tally["max"]) == pytest.approx((min(times.values()), max(times.values())))
    assert done.results["trips_started"] == pytest.approx(30 * volume, rel=0.01)
    assert done.results["accidents"] == done.results["stops"] == 0


def test_the_table_has_flow_and_speed_under_the_files_own_ids(tmp_path):
    (tmp_path / "Node.CSV").write_text("node_id\nnorth gate\nsouth\n")
    (tmp_path / "link.csv").write_text(
        "Link_ID;Name;From_Node_ID;To_Node_ID;Directed;Length;Free_Speed\r\n"
        'L 7;"=1+1; x";north gate;south;FALSE;2,5;75\r\n',
        encoding="utf-16",
    )
    (tmp_path / "od.csv").write_text("origin,destination,volume\nnorth gate,south,300\nsouth,south,50\n")
    options = f"--network {tmp_path} --length-unit km --trips {tmp_path}/od.csv --demand-scale 2 --segment-km 1"
    done, table = run_with_table(f"{options} --free-flow --warmup 36000 --end-time 108000")
    used, unused = sorted(table, key=lambda row: row["from_node_id"])
    assert (used["link_id"], used["from_node_id"], used["to_node_id"]) == ("L 7", "north gate", "south")
    assert used["name"] == "'=1+1; x"
    assert (used["length_km"], used["mean_speed_kmh"], used["mean_time_s"]) == ("2.5", "75", "120")
    assert int(used["cars"]) == done.results["trips_completed"]
    assert float(used["flow_per_hour"]) == int(used["cars"]) / 20 == pytest.approx(600, rel=0.03)
    assert (unused["link_id"], unused["cars"], unused["mean_speed_kmh"]) == ("L 7", "0", "")


def one_road(folder, volume, options):
    """Ten minutes long, for 1000 cars an hour."""
    road = write_tntp(folder, [(1, 2, 1000, 10, 10)], {(1, 2): volume})
    done, table = run_with_table(f"{road} --warmup 36000 --end-time 360000 {options}")
    return done.results, table[0]


def test_cars_slow_as_a_road_fills_and_flow_stops_at_capacity(tmp_path):
    for volume in (100, 700, 900):
        results, _ = one_road(tmp_path, volume, CALM)
        assert results["travel_time"]["mean"] == pytest.approx(600 / (1 - (volume / 1000) ** 4) ** 0.25, rel=0.02)
    assert float(one_road(tmp_path, 1500, CALM)[1]["flow_per_hour"]) == pytest.approx(1000, rel=0.02)


def test_speeds_are_gaussian(tmp_path):
    times = one_road(tmp_path, 100, "--speed-spread 0.2 --stop-rate 0 --accident-rate 0")[0]["travel_time"]
    assert (times["p50"], times["p90"]) == pytest.approx((600, 600 / (1 - 1.2816 * 0.2)), rel=0.02)


def test_the_time_unit_scales_a_files_times(tmp_path):
    results, _ = one_road(tmp_path, 100, "--free-flow --time-unit h")
    assert results["travel_time"]["mean"] == pytest.approx(10 * 3600)


def test_more_stages_make_arrivals_steadier(tmp_path):
    road = write_tntp(tmp_path, [(1, 2, 1000, 10, 10)], {(1, 2): 400})

    def spread(stages):
        runs = (run(TRAFFIC, SEQUENTIAL, f"{road} --arrival-stages {stages} --seed {seed}") for seed in range(40))
        return statistics.stdev(each.results["trips_started"] for each in runs)

    # The count of an hour's Erlang arrivals has a variance of its mean over the stages.
    assert (spread(1), spread(16)) == pytest.approx((20, 5), rel=0.35)


def test_stops_add_their_time(tmp_path):
    results, _ = one_road(tmp_path, 100, "--speed-spread 0 --accident-rate 0 --stop-rate 3 --stop-time 200")
    assert results["stops"] == pytest.approx(results["trips_started"] / 2, rel=0.04)
    assert results["travel_time"]["mean"] == pytest.approx(700, rel=0.01)


def test_accidents_are_likelier_on_a_fuller_road_and_block_it(tmp_path):
    options = "--speed-spread 0 --stop-rate 0 --accident-rate 1000 --accident-time 0"
    empty, half_full, jammed = (one_road(tmp_path, volume, options)[0] for volume in (100, 980, 1500))
    risk = [each["accidents"] / each["trips_started"] for each in (empty, half_full, jammed)]
    assert risk[1] > 5 * risk[0] > 5 * risk[2]

    road = write_tntp(tmp_path, [(1, 2, 1000, 10, 10)], {(1, 2): 100})
    blocked = run(TRAFFIC, SEQUENTIAL, f"{road} --accident-rate 1e9 --accident-time 1e9").results
    assert (blocked["accidents"], blocked["trips_completed"]) == (1, 0)
    assert blocked["cars_on_road"] == blocked["trips_started"] > 50


def test_random_cars_leave_by_chance_even_from_a_ring_that_takes_no_time(tmp_path):
    ring = write_tntp(tmp_path, [(1, 2, 0, 0, 0), (2, 3, 0, 0, 0), (3, 1, 0, 0, 0)])
    done, table = run_with_table(f"{ring} --arrival-gap 1 --leave-chance 0.1")
    assert done.results["trips_completed"] == done.results["trips_started"] == pytest.approx(3 * 3600, rel=0.03)
    assert sum(int(row["cars"]) for row in table) == pytest.approx(10 * done.results["trips_started"], rel=0.04)


def test_unreachable_trips_are_counted_and_each_warning_appears_once(tmp_path):
    options = write_tntp(tmp_path, [(1, 2, 9000, 5280, 1)], {(1, 2): 1000, (2, 1): 3000, (1, 1): 9000})
    done = run(TRAFFIC, RANKS, options)
    assert done.results["trips_started"] == pytest.approx(1000, rel=0.1)
    assert done.results["trips_unreachable"] == pytest.approx(3000, rel=0.1)
    assert done.stderr.count("3000 trips an hour are unreachable") == 1
    assert done.stderr.count("the units may be wrong") == 1


def test_a_resumed_run_gives_the_same_answer_and_table(tmp_path):
    options = f"--preset unbalanced --end-time 60000 --out {tmp_path}/out"
    whole = run(TRAFFIC, SEQUENTIAL, f"{options} --snapshot {tmp_path}/saved --snapshot-every 0.05")
    table = (tmp_path / "out/links.csv").read_text()
    rest = run(TRAFFIC, THREADS, f"{options} --resume {tmp_path}/saved")
    assert (rest.answer, (tmp_path / "out/links.csv").read_text()) == (whole.answer, table)
    assert rest.engine["processed"] < whole.engine["committed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--network {0}/none.tntp", "none.tntp: No such file"),
        ("--network {0}", "there is no link.csv"),
        ("--network {0}/short.tntp", "short.tntp:3: the file has 1 links, but <NUMBER OF LINKS> is 2"),
        ("--network {0}/huge.tntp", "larger than the limit of 2 GiB"),
        ("--network {0}/x_net.tntp --preset balanced", "cannot go with --network"),
        ("--trips {0}/x_trips.tntp", 'x_trips.tntp:2: the network has no zone or node "1"'),
        ("--segment-km 1e-9", "past the limit of 20000000"),
        ("--arrival-gap 1e-300", "past the limit of 1e+09"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, options, message):
    write_tntp(tmp_path, [(1, 2, 900, 1, 1)], {(1, 2): 5})
    (tmp_path / "short.tntp").write_text("<NUMBER OF LINKS> 2\n<END OF METADATA>\n1 2 900 1 1 ;\n")
    with (tmp_path / "huge.tntp").open("wb") as sparse:
        sparse.truncate(2**31 + 1)
    assert message in run(TRAFFIC, SEQUENTIAL, options.format(tmp_path), status=2).stderr
