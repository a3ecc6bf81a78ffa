#!/bin/bash
# A run that outlives its job. Before the time limit it saves a snapshot, and is requeued to continue from there.
# The number after USR1@ is the warning in seconds: allow the time that a snapshot takes, and a minute more.
#SBATCH --job-name=timewarp-long
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

model=tw-pcs
options=(--preset time-sharing)
# Open MPI needs pmix. MPICH and Intel MPI need pmi2, which is also all that some sites have.
mpi=${SLURM_MPI_TYPE:-$([[ $(srun --mpi=list 2>&1) == *pmix* ]] && echo pmix || echo pmi2)}
snapshot_every_seconds=900
# All nodes must see this folder. A requeued job keeps its id; to continue another job's run, name that job's folder.
out=run-$SLURM_JOB_ID

# Nothing below needs editing.
set -euo pipefail

options+=(--out "$out" --snapshot "$out/snapshot" --snapshot-every "$snapshot_every_seconds")
if [[ -e $out/snapshot/snapshot.json ]]; then options+=(--resume "$out/snapshot"); fi

status=0
# Some sites would kill the other ranks as soon as one has ended with status 75.
srun --mpi="$mpi" --kill-on-bad-exit=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  "$model" "${options[@]}" || status=$?
if ((status == 75)); then
  echo "Saved to $out/snapshot; requeueing job $SLURM_JOB_ID"
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
