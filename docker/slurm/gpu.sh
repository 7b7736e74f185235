#!/bin/bash
# A job on GPU nodes, with a rank for each GPU:  sbatch [OPTIONS] gpu.sh PROBLEM CHECKPOINT [FLAGS OF tessella run]
# Options of sbatch override the lines below. The signal must come early enough for one pass and the checkpoint.
#SBATCH --job-name=tessella
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
trap 'warned=yes' USR1

# Slurm runs a copy of this file from its spool folder, but knows where the original is. It may list a whole array.
folder=${TESSELLA_SLURM_DIR:-$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\([^ ]*\)/.*|\1|p' | uniq)}
# shellcheck source=docker/slurm/job.sh
source "$folder/job.sh"

# Ranks pick their own GPUs, and MPI can copy directly only between GPUs that both ranks see.
srun_options+=(--gpu-bind=none)
apptainer_options+=(--nv)
run_job "$@"
