"""The two mechanisms for many workers that two cores can time."""

from harness import BUILD, RANKS, SEQUENTIAL, THREADS, program
from measuring import Plan, Table, compare, contender, median, output_of, rate_ratio

COARSE_EVENTS = 4000


def channel(plan: Plan) -> list[Table]:
    table = Table("What one thread carries through one MPI channel, in shared memory")
    for line in output_of([*RANKS.launcher(), BUILD / "tests/benchmarks/channel_rate"]).splitlines():
        events, rate = line.split()
        table.rows.append({"Events for the peer in a pass": events, "M events/s, each way": float(rate) / 1e6})
    return [table]


def stealing(plan: Plan) -> list[Table]:
    table = Table("Long events on two threads, with work stealing and with `--load-sharing off`")
    for lps in (3, 4, 6, 16):
        options = f"--lps {lps} --end-time {plan.scale * COARSE_EVENTS / (2 * lps)}"
        contenders = {
            "sequential": contender(program("coarse"), SEQUENTIAL, options),
            "off": contender(program("coarse"), THREADS, f"{options} --load-sharing off"),
            "on": contender(program("coarse"), THREADS, options),
        }
        runs = compare(contenders, plan.rounds or 5)
        table.rows.append(
            {
                "LPs": str(lps),
                **{f"Speed-up, {name}": rate_ratio(runs[name], runs["sequential"]) for name in ("off", "on")},
                **{f"Efficiency, {name}": median(runs[name], "efficiency") for name in ("off", "on")},
            }
        )
    return [table]
