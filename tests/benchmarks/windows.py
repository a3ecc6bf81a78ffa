"""What safe windows cost where they are wrong, and what a logged event and a tight memory limit cost."""

from builds import our_program
from harness import RANKS, SEQUENTIAL, THREADS, Layout, program
from measuring import Cell, Plan, Table, compare, contender, figures, median, median_ratio, rate_ratio

SURPRISES = {
    "None": "none",
    "The delay shrinks late": "shrink --at {late}",
    "The delay halves again and again": "halve --at {often}",
    "No delay, once in a million": "zero",
    "No delay, once in 100,000": "zero --one-in 100000",
}
LARGE_LPS = "--lps 1000 --state-bytes 100000 --write-bytes 64"
TIGHT_LIMITS = [(THREADS, "104M"), (RANKS, "75M")]


def surprise_row(plan: Plan, name: str, layout: Layout) -> dict[str, Cell]:
    end_time = 15_000 * plan.scale
    options = f"--end-time {end_time} --surprise {SURPRISES[name].format(late=0.8 * end_time, often=end_time / 10)}"
    choices = {
        each: contender(program("surprises"), layout, f"{options} --safe-window {each}") for each in ("auto", "off")
    }
    runs = compare(choices, plan.rounds or 5)
    return {
        "Surprise": name,
        "Ranks × threads": str(layout),
        "Against off": rate_ratio(runs["auto"], runs["off"]),
        "Bare": median_ratio(figures(runs["auto"], "bare_events"), figures(runs["auto"], "processed")),
        "Recoveries": median(runs["auto"], "recoveries"),
    }


def against_sequential(plan: Plan, name: str, options: str, layout: Layout, mode: str) -> float:
    model = our_program(name)
    contenders = {
        "ours": contender(model, layout, f"{options} {mode}"),
        "sequential": contender(model, SEQUENTIAL, options),
    }
    runs = compare(contenders, plan.rounds or 5)
    return rate_ratio(runs["ours"], runs["sequential"])


def windows(plan: Plan) -> list[Table]:
    """These have no column for another build, which may lack the option."""
    surprises = [surprise_row(plan, name, layout) for name in SURPRISES for layout in (THREADS, RANKS)]
    large = f"{LARGE_LPS} --end-time {300 * plan.scale}"
    tight: list[dict[str, Cell]] = [
        {
            "Ranks × threads": str(layout),
            "Limit": limit,
            "Speed-up": against_sequential(plan, "tw-phold", large, layout, f"--memory-limit {limit}"),
        }
        for layout, limit in TIGHT_LIMITS
    ]
    jobs = f"--end-time {1500 * plan.scale}"
    logged: dict[str, Cell] = {
        "Workload": "jobshop",
        "Time ÷ a sequential event's": 1
        / against_sequential(plan, "jobshop", jobs, Layout(threads=1), "--checkpoint full"),
    }
    return [Table("Wrong guesses", surprises), Table("A tight memory limit", tight), Table("A logged event", [logged])]
