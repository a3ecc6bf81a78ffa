#!/usr/bin/env python3
"""Compares the links.csv of a tw-traffic run with a published TNTP _flow.tntp file."""

import argparse
import csv
import math
import statistics
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", type=Path, help="links.csv")
    parser.add_argument("flows", type=Path, help="rows of two nodes and a volume")
    parser.add_argument("--demand-scale", type=float, default=1, help="that of the run, which its flows are divided by")
    options = parser.parse_args()

    rows = (line.split() for line in options.flows.read_text().splitlines())
    published = {(row[0], row[1]): float(row[2]) for row in rows if row and row[0].isdigit()}
    simulated = {
        (row["from_node_id"], row["to_node_id"]): float(row["flow_per_hour"]) / options.demand_scale
        for row in csv.DictReader(options.links.read_text().splitlines())
    }
    if simulated.keys() != published.keys():
        parser.error("the two files do not have the same links")
    ours, theirs = [simulated[link] for link in published], list(published.values())
    error = math.dist(ours, theirs) / math.sqrt(len(ours)) / statistics.mean(theirs)
    correlation = statistics.correlation(ours, theirs)
    print(f"{len(ours)} links, correlation {correlation:.3f}, RMS error {error:.0%} of the mean")


if __name__ == "__main__":
    main()
