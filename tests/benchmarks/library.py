"""What a caller of the library pays for a run."""

from harness import BUILD
from measuring import Plan, Table, output_of


def library(plan: Plan) -> list[Table]:
    table = Table("Short runs in one process")
    for line in output_of([BUILD / "tests/benchmarks/short_runs", str(max(1, round(1000 * plan.scale)))]).splitlines():
        layout, mean, median, cpu = line.split("\t")
        table.rows.append(
            {"Layout": layout, "Mean, ms": float(mean), "Median, ms": float(median), "CPU, ms": float(cpu)}
        )
    return [table]
