#!/bin/bash
# A strong-scaling study: one model run sequentially, then on 1, 2, 4, ... and all of the job's nodes.
# It writes scaling.csv, and fails if any run's digest differs from the sequential one. tw-scale does the work.
#SBATCH --job-name=timewarp-scaling
#SBATCH --nodes=2
#SBATCH --time=02:00:00
#SBATCH --exclusive
#SBATCH --mem=0

scale=tw-scale
model=tw-pcs
options=(--preset time-sharing)
transport=mpi
# Open MPI needs pmix. MPICH and Intel MPI need pmi2, which is also all that some sites have.
mpi=${SLURM_MPI_TYPE:-$([[ $(srun --mpi=list 2>&1) == *pmix* ]] && echo pmix || echo pmi2)}
ranks_per_node=2
out=scaling-$SLURM_JOB_ID

# Nothing below needs editing.
set -euo pipefail

"$scale" --ranks "$SLURM_JOB_NUM_NODES" --out "$out" \
  --launcher "srun --mpi=$mpi --nodes={n} --ntasks-per-node=$ranks_per_node \
    --cpus-per-task=$((SLURM_CPUS_ON_NODE / ranks_per_node))" \
  -- "$model" "${options[@]}" --tw-transport "$transport"
