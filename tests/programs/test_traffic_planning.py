"""tw-traffic's periods, departure profile, results by interval, BPR delays and rerouting."""

import csv

import pytest

from harness import KINDS, LAYOUTS, SEQUENTIAL, THREADS, agree, run, start
from test_traffic import CALM, TRAFFIC, assert_conserved, one_road, run_with_table, town, write_tntp

DYNAMICS = ["delays", "bpr", "queues"]


def run_with_intervals(options, layout=SEQUENTIAL):
    with start(TRAFFIC, layout, f"{options} --out out") as running:
        done = running.finish()
        links, intervals = (
            list(csv.DictReader(running.read(f"out/{name}.csv").splitlines())) for name in ("links", "link_intervals")
        )
    return done, links, intervals


def flows(rows, link):
    return [float(row["flow_per_hour"]) for row in rows if row["link_id"] == str(link)]


def test_a_gmns_town_that_marks_no_centroids_gives_the_times_of_its_tntp_form(tmp_path):
    links, trips = town(2)
    (tmp_path / "node.csv").write_text(
        "node_id,zone_id\n" + "".join(f"{n},{n if n < 7 else ''}\n" for n in range(1, 43))
    )
    rows = "".join(f"{min(a, b)}-{max(a, b)},{a},{b},{km},{minutes}\n" for a, b, _, km, minutes in links)
    (tmp_path / "link.csv").write_text("link_id,from_node_id,to_node_id,length,vdf_fftt\n" + rows)
    tntp = write_tntp(tmp_path, links, trips, first_thru=7)
    gmns = tntp.replace("/x_net.tntp", "")

    def mean(options):
        return run(TRAFFIC, SEQUENTIAL, f"{options} --free-flow --end-time 36000").results["travel_time"]["mean"]

    assert mean(gmns) == pytest.approx(mean(tntp), rel=0.02)
    assert mean(f"{gmns} --zone-nodes junctions") < 0.9 * mean(tntp)
    table = run_with_table(f"{gmns} --end-time 1")[1]
    assert sorted((int(row["from_node_id"]), int(row["to_node_id"])) for row in table) == sorted(x[:2] for x in links)


def test_each_periods_trips_start_in_that_period(tmp_path):
    road = write_tntp(tmp_path, [(1, 2, 0, 0, 0), (2, 1, 0, 0, 0)])
    (tmp_path / "od.csv").write_text(
        "o,d,volume,time_period\n1,2,4000,0700_0800\n1,2,1000,0730_0800\n2,1,3000,0830_0900\n"
    )
    done, _, rows = run_with_intervals(f"{road} --trips {tmp_path}/od.csv --link-interval 1800")
    assert flows(rows, 1) == pytest.approx([4000, 6000, 0, 0], rel=0.06)
    assert flows(rows, 2) == pytest.approx([0, 0, 0, 6000], rel=0.06)
    assert done.results["trips_completed"] == pytest.approx(8000, rel=0.03)


@pytest.mark.parametrize("trips", [{(1, 2): 3600}, None])
def test_a_profile_shapes_the_departures(tmp_path, trips):
    road = write_tntp(tmp_path, [(1, 2, 0, 0, 0)], trips) + ("" if trips else " --arrival-gap 1")
    (tmp_path / "peak.csv").write_text("time_period,factor\n0600_0700,0.5\n0700_0800,2\n0800_0900,0\n1000_1100,1\n")
    _, _, rows = run_with_intervals(f"{road} --departure-profile {tmp_path}/peak.csv --link-interval 3600")
    assert flows(rows, 1) == pytest.approx([1800, 7200, 0, 0, 3600], rel=0.06)


@pytest.mark.parametrize("dynamics", ["delays", "queues"])
def test_intervals_add_up_to_the_links_and_change_no_answer(tmp_path, dynamics):
    options = f"{write_tntp(tmp_path, *town(1), first_thru=7)} --dynamics {dynamics} --segment-km 0.5 --warmup 500"
    done, links, rows = run_with_intervals(f"{options} --link-interval 1000")
    assert done.answer == run(TRAFFIC, SEQUENTIAL, options).answer
    for link in links:
        own = [row for row in rows if row["link_id"] == link["link_id"]]
        assert [(row["start_s"], row["end_s"]) for row in own] == [
            ("500", "1500"), ("1500", "2500"), ("2500", "3500"), ("3500", "3600")
        ]  # fmt: skip
        assert sum(int(row["cars"]) for row in own) == int(link["cars"])
        assert float(own[-1]["flow_per_hour"]) == pytest.approx(36 * int(own[-1]["cars"]))
        seconds = sum(int(row["cars"]) * float(row["mean_time_s"] or 0) for row in own)
        assert seconds == pytest.approx(int(link["cars"]) * float(link["mean_time_s"] or 0), rel=1e-4)


@pytest.mark.parametrize("volume", [100, 1000, 2000])
def test_bpr_times_follow_the_function_past_the_capacity(tmp_path, volume):
    results, link = one_road(tmp_path, volume, f"{CALM} --dynamics bpr")
    assert results["travel_time"]["mean"] == pytest.approx(600 * (1 + 0.15 * (volume / 1000) ** 4), rel=0.02)
    assert float(link["flow_per_hour"]) == pytest.approx(volume, rel=0.02)


def two_routes(folder, volume):
    """After a shared link, 10 minutes by link 2 or 15 by links 3 and 4. Each way takes 1000 cars an hour."""
    links = [(1, 2, 0, 1, 1), (2, 3, 1000, 10, 10), (2, 4, 1000, 15, 15), (4, 3, 0, 0, 0)]
    return f"{write_tntp(folder, links, {(1, 3): volume})} {CALM} --warmup 20000 --end-time 60000"


def test_rerouting_finds_the_equilibrium_of_two_routes(tmp_path):
    # 10 (1 + 0.15 x^4) = 15 (1 + 0.15 (2.5 - x)^4) at x = 1.486.
    links = run_with_table(f"{two_routes(tmp_path, 2500)} --dynamics bpr --reroute-every 300")[1]
    assert flows(links, 2) + flows(links, 3) == pytest.approx([1486, 1014], rel=0.03)


@pytest.mark.parametrize("dynamics", ["delays", "queues"])
def test_rerouting_carries_a_demand_that_one_road_cannot(tmp_path, dynamics):
    options = f"{two_routes(tmp_path, 1500)} --dynamics {dynamics}"
    fixed, links = run_with_table(options)
    assert flows(links, 3) == [0] and fixed.results["cars_on_road"] > 5000
    assert 'link "2" from node "2" to "3", 1500 cars an hour for 1000' in fixed.stderr
    done, links = run_with_table(f"{options} --reroute-every 300")
    assert flows(links, 2)[0] + flows(links, 3)[0] == pytest.approx(1500, rel=0.03)
    assert done.results["travel_time"]["mean"] == pytest.approx(60 + 900, rel=0.05)


def test_cars_return_to_the_short_road_after_the_peak_and_the_run_drains(tmp_path):
    (tmp_path / "peak.csv").write_text("time_period,factor\n0700_0900,1\n0900_1300,0.1\n")
    options = two_routes(tmp_path, 1800).partition(" --warmup")[0]
    options += f" --departure-profile {tmp_path}/peak.csv --reroute-every 300 --link-interval 7200 --end-time 28800"
    done, _, rows = run_with_intervals(options)
    assert flows(rows, 3)[0] > 400 and flows(rows, 3)[2] == 0 < flows(rows, 2)[2]
    assert (done.answer["outcome"], done.results["cars_on_road"]) == ("drained", 0)


def everything_on(folder, dynamics):
    """A crowded town, with enough destinations for two routers."""
    links, trips = town(3)
    trips |= {(1 + node % 6, node): 60 for node in range(7, 25)}
    (folder / "peak.csv").write_text("time_period,factor\n0700_0715,3\n0720_0800,1\n")
    return (
        f"{write_tntp(folder, links, trips, first_thru=7)} --dynamics {dynamics} --departure-profile {folder}/peak.csv "
        "--reroute-every 800 --link-interval 600 --segment-km 0.5 --accident-rate 20 --accident-time 300 "
        "--end-time 1800"
    )


@pytest.mark.parametrize("dynamics", ["delays", pytest.param("bpr", marks=pytest.mark.slow), "queues"])
def test_all_options_together_give_one_answer_on_every_layout_and_after_a_snapshot(tmp_path, dynamics):
    options = everything_on(tmp_path, dynamics)
    outcomes = [run_with_intervals(options, layout) for layout in KINDS]
    done, *tables = outcomes[0]
    assert_conserved(done.results)
    assert done.results["accidents"] > 0
    run(TRAFFIC, SEQUENTIAL, f"{options} --out {tmp_path}/first --snapshot {tmp_path}/saved --snapshot-at 1010")
    outcomes.append(run_with_intervals(f"{options} --resume {tmp_path}/saved", THREADS))
    assert all((each.answer, rest) == (done.answer, tables) for each, *rest in outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", DYNAMICS)
def test_all_options_together_pass_the_check_and_run_on_many_ranks(tmp_path, dynamics):
    options = everything_on(tmp_path, dynamics)
    assert run(TRAFFIC, SEQUENTIAL, f"{options} --check").answer == agree(TRAFFIC, LAYOUTS, options)[0].answer


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reroute-every 60", "--reroute-every needs --trips"),
        ("--trips {0}/od.csv --reroute-every 0.5", "must be 0, or at least 1"),
        ("--trips {0}/od.csv --departure-profile {0}/peak.csv", "od.csv has periods of its own"),
        ("--departure-profile {0}/od.csv", "od.csv:1: the header needs the column factor or the column share"),
        ("--departure-profile {0}/peak.csv --arrival-gap 0.001", "past the limit of 1e+09"),
        ("--link-interval 1e-6", "rows up to --end-time, past the limit of 1e+08"),
    ],
)
def test_bad_options_are_refused_with_their_cause(tmp_path, options, message):
    road = write_tntp(tmp_path, [(1, 2, 900, 1, 1)])
    (tmp_path / "od.csv").write_text("o,d,volume,time_period\n1,2,5,0700_0800\n")
    (tmp_path / "peak.csv").write_text("time_period,factor\n0700_0800,1000\n")
    assert message in run(TRAFFIC, SEQUENTIAL, f"{road} {options.format(tmp_path)}", status=2).stderr
