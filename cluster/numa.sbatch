#!/bin/bash
# One run on whole nodes: a rank for each NUMA domain, with one of its cores left for the progress thread.
#SBATCH --job-name=timewarp
#SBATCH --nodes=2
#SBATCH --time=01:00:00
#SBATCH --exclusive

model=tw-pcs
options=(--preset time-sharing)
transport=mpi
out=run-$SLURM_JOB_ID

# Nothing below needs editing. It takes all nodes to be like the first.
set -euo pipefail

count() { lscpu --parse="$1" | grep -v '^#' | sort -u | wc -l; }
domains=$(count NODE)
cores=$(($(count SOCKET,CORE) / domains))

srun --mpi=pmix --ntasks=$((SLURM_JOB_NUM_NODES * domains)) --ntasks-per-node="$domains" \
  --cpus-per-task=$((SLURM_CPUS_ON_NODE / domains)) --cpu-bind=rank_ldom \
  "$model" "${options[@]}" --threads $((cores > 1 ? cores - 1 : 1)) --transport "$transport" --out "$out"
