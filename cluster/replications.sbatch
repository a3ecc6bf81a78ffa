#!/bin/bash
# Independent replications as a job array. Each takes its index as its seed, and runs on one node without MPI.
#SBATCH --job-name=timewarp-replications
#SBATCH --array=1-20
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=2
#SBATCH --time=01:00:00

model=tw-pcs
options=(--preset time-sharing)
out=replications-$SLURM_ARRAY_JOB_ID

# Nothing below needs editing.
set -euo pipefail

seed=$SLURM_ARRAY_TASK_ID
"$model" "${options[@]}" --seed "$seed" --threads "${SLURM_CPUS_PER_TASK:-1}" --out "$out/seed-$seed"
