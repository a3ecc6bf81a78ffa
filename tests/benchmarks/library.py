"""What a caller of the library pays for a run."""

from harness import BUILD
from measuring import Plan, Table, output_of


def library(_plan: Plan) -> list[Table]:
    table = Table("A thousand short runs in one process")
    for line in output_of([BUILD / "tests/benchmarks/short_runs"]).splitlines():
        layout, mean, median = line.split("\t")
        table.rows.append({"Layout": layout, "Mean, ms": float(mean), "Median, ms": float(median)})
    return [table]
