#!/bin/bash
# One run on whole nodes: a rank for each node, which takes the cores that it is given and keeps each LP's memory in the
# NUMA domain of its worker.
#SBATCH --job-name=timewarp
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=01:00:00
#SBATCH --exclusive
#SBATCH --mem=0

model=tw-pcs
options=(--preset time-sharing)
transport=mpi
# With off, the same run shows what the placement of memory gains.
numa=auto
# Open MPI needs pmix. MPICH and Intel MPI need pmi2, which is also all that some sites have.
mpi=${SLURM_MPI_TYPE:-$([[ $(srun --mpi=list 2>&1) == *pmix* ]] && echo pmix || echo pmi2)}
out=run-$SLURM_JOB_ID

# Nothing below needs editing.
set -euo pipefail

srun --mpi="$mpi" --ntasks-per-node=1 --whole --cpu-bind=none \
  "$model" "${options[@]}" --tw-numa "$numa" --tw-transport "$transport" --out "$out"
