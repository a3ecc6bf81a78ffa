"""Projects what preemption gains and how the engine scales, on a simulated cluster. Prints Markdown."""

import argparse
import re

from harness import RANKS, SEQUENTIAL, THREADS, program, run
from many_cores import workloads
from measuring import Table, compare, contender, median, output_of, rate_ratio
from myrinet import myrinet
from predictor import gain, predict_all, predict_modes, ratio
from setups import PAPERS, SIGNALS, coarse, pcs_48, scaled

RANK_COUNTS = (8, 64, 256, 1024)
CHECK_EVENTS = 3000
CHECK_ROUNDS = 5
CHECK_SEEDS = 8
PAPER_SEEDS = 4


def check() -> list[Table]:
    """The real `coarse` model on two cores, beside its prediction. This alone needs an idle machine."""
    model = program("coarse")
    sequential = run(model, SEQUENTIAL, "--end-time 500").engine
    event_us = 1e6 * sequential["wall_seconds"] / sequential["committed"]
    table = Table(f"`coarse` on two cores, {event_us:.0f} µs an event: `--preempt auto` against `off`")
    for lps in (2, 4):
        end_time = CHECK_EVENTS / (2 * lps)
        options = f"--lps {lps} --end-time {end_time} --load-sharing off --preempt"
        for layout, name in ((THREADS, "threads"), (RANKS, "ranks")):
            predicted = predict_modes({**coarse(lps, event_us, end_time), name: 2}, ["auto"], CHECK_SEEDS)
            real = compare({mode: contender(model, layout, f"{options} {mode}") for mode in predicted}, CHECK_ROUNDS)
            table.rows.append(
                {
                    "Run": f"{lps} LPs, 2 {name}",
                    "Gain, simulated": str(gain(predicted["auto"], predicted["off"])),
                    "Gain, real": f"{100 * (rate_ratio(real['auto'], real['off']) - 1):+.1f}%",
                    "Speed-up when off, simulated": ratio(predicted["off"], "committed", "wall_seconds")
                    * event_us
                    / 1e6,
                    "Speed-up when off, real": median(real["off"], "event_rate") * event_us / 1e6,
                }
            )
    return [table]


def signal_latency_us() -> float:
    """From sending a signal until the event that it interrupts has been left, on this machine."""
    settings = output_of([program("tw-calibrate"), "--interrupts", "signal", "--rounds", 3])
    return float(re.findall(r"IPI latency \(us\): median ([\d.]+)", settings)[0])


def papers() -> list[Table]:
    tables = []
    latency_us = signal_latency_us()
    by_signal = {**SIGNALS, "interrupt_latency_us": latency_us}
    for title, setups in PAPERS.items():
        tables.append(Table(f"{title} (simulated)"))
        for setup in setups:
            runs = predict_modes(setup.inputs, [setup.mode, "auto"], PAPER_SEEDS)
            signalled = predict_modes({**setup.inputs, **by_signal}, ["auto"], PAPER_SEEDS)
            efficiencies = (ratio(runs[mode], "committed", "processed") for mode in ("off", setup.mode))
            tables[-1].rows.append(
                {
                    "Workload": setup.name,
                    "The paper's gain": setup.paper_gain,
                    "Ours, by its mechanism": str(gain(runs[setup.mode], runs["off"])),
                    "By `auto`, with an IPI of 1 µs": str(gain(runs["auto"], runs["off"])),
                    f"With this machine's signal of {latency_us:.0f} µs": str(
                        gain(signalled["auto"], signalled["off"])
                    ),
                    "Efficiency": " → ".join(f"{each:.0%}" for each in efficiencies),
                    "RF when off": f"{ratio(runs['off'], 'rollbacks', 'processed'):.1%}",
                    "F": f"{ratio(runs[setup.mode], 'preempted_rollbacks', 'rollbacks'):.0%}",
                }
            )
    return tables


def stealing() -> list[Table]:
    table = Table("PCS on 48 threads, with events of 100 µs: work stealing against equal blocks (simulated)")
    for lps in (48, 96, 144):
        inputs = pcs_48(lps, 90, 100, "").inputs
        off, on = (
            predict_all({**inputs, "load_sharing": choice, "seed": seed + 1} for seed in range(PAPER_SEEDS))
            for choice in ("off", "on")
        )
        efficiencies = (ratio(runs, "committed", "processed") for runs in (off, on))
        table.rows.append(
            {
                "LPs": str(lps),
                "Gain": str(gain(on, off)),
                "Efficiency": " → ".join(f"{each:.0%}" for each in efficiencies),
            }
        )
    return [table]


def scale() -> list[Table]:
    table = Table("Each rank's share of PHOLD (simulated)")
    for ranks, figures in zip(RANK_COUNTS, predict_all(map(scaled, RANK_COUNTS)), strict=True):
        table.rows.append(
            {
                "Ranks": str(ranks),
                "Events/s": figures["committed"] / figures["wall_seconds"] / ranks,
                "GVT round, µs": 1e6 * figures["wall_seconds"] / figures["gvt_rounds"],
                "GVT latency, µs": figures["gvt_latency_us"],
                "Token packets a round, mean": figures["token_packets"] / figures["gvt_rounds"] / ranks,
                "At the busiest rank": figures["most_token_packets"] / figures["gvt_rounds"],
                "Other packets an event": (figures["packets"] - figures["token_packets"]) / figures["committed"],
                "Peak budget, KiB": figures["peak_budget_bytes"] / 1024,
                "Heap, KiB": figures["final_heap_bytes"] / 1024 / ranks,
            }
        )
    return [table]


def main() -> None:
    parts = {each.__name__: each for each in (workloads, check, myrinet, papers, stealing, scale)}
    parser = argparse.ArgumentParser(prog="./dev project", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    names = parser.parse_args().names
    for name in names:
        if name not in parts:
            parser.error(f"there is no part named {name}")
    for name in names or parts:
        print(*(table.markdown() for table in parts[name]()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
