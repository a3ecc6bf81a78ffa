#!/bin/bash
# A strong-scaling study: one model run sequentially, then on 1, 2, 4, ... and all of the job's nodes.
# It writes scaling.csv, and fails if any run's digest differs from the sequential one.
#SBATCH --job-name=timewarp-scaling
#SBATCH --nodes=2
#SBATCH --time=02:00:00
#SBATCH --exclusive

model=tw-pcs
options=(--preset time-sharing)
transport=mpi
ranks_per_node=2
out=scaling-$SLURM_JOB_ID

# Nothing below needs editing.
set -euo pipefail

mkdir -p "$out"
results=("$out/sequential.json")
"$model" "${options[@]}" --sync sequential --quiet --json "${results[-1]}"

for ((doubling = 1; doubling < 2 * SLURM_JOB_NUM_NODES; doubling *= 2)); do
  nodes=$((doubling < SLURM_JOB_NUM_NODES ? doubling : SLURM_JOB_NUM_NODES))
  results+=("$out/nodes-$nodes.json")
  srun --mpi=pmix --nodes="$nodes" --ntasks=$((nodes * ranks_per_node)) --ntasks-per-node="$ranks_per_node" \
    --cpus-per-task=$((SLURM_CPUS_ON_NODE / ranks_per_node)) \
    "$model" "${options[@]}" --transport "$transport" --quiet --json "${results[-1]}"
done

python3 - "${results[@]}" <<'PYTHON' | tee "$out/scaling.csv"
import json
import sys
from pathlib import Path

runs = {Path(name).stem: json.loads(Path(name).read_text()) for name in sys.argv[1:]}
sequential = runs["sequential"]
print("run,ranks,threads,seconds,speedup,efficiency,digest")
for name, run in runs.items():
    layout, engine = run["layout"], run["engine"]
    seconds = engine["wall_seconds"]
    speedup = sequential["engine"]["wall_seconds"] / seconds
    figures = [f"{figure:.3f}" for figure in (seconds, speedup, engine["efficiency"])]
    print(name, layout["ranks"], layout["threads"], *figures, run["digest"], sep=",")
if any(run["digest"] != sequential["digest"] for run in runs.values()):
    sys.exit("error: the digests differ")
PYTHON
