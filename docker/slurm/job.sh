# shellcheck shell=bash
# What cpu.sh and gpu.sh share: run a problem, checkpoint it before the time limit, requeue, and restart.
# docs/containers.md lists the variables. The job script's first trap sets `warned` if SIGUSR1 comes before run_job.

readonly refused_status=2 stopped_status=75
restarts=${SLURM_RESTART_COUNT:-0}
cores=${SLURM_CPUS_PER_TASK:-1}
# For one task of an array, SLURM_JOB_ID is also the name of the whole array.
job=$SLURM_JOB_ID
[ -z "${SLURM_ARRAY_TASK_ID:-}" ] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID

# Some versions of srun do not inherit --cpus-per-task. Killing the other ranks as soon as one exits with 75 would
# hide that status, so they get a minute; that also ends a step in which one rank has crashed.
srun_options=("--mpi=${SLURM_MPI_TYPE:-pmix}" "--cpus-per-task=$cores" --cpu-bind=cores --kill-on-bad-exit=0 --wait=60)
apptainer_options=()

# Each rank starts as this shell. It ignores SIGUSR1 until the driver takes the signal over, and only then, if it is on
# the job script's node, adds its process to the list.
# shellcheck disable=SC2016  # the rank's shell expands these
readonly start_rank='trap "" USR1; [ "$(uname -n)" != "$1" ] || echo $$ >>"$2"; shift 2; exec "$@"'

say() { echo "tessella job $job: $*" >&2; }

end() {
  say "${*:2}"
  exit "$1"
}

file_version() { stat -c '%i %y' -- "$1" 2>/dev/null || true; }

# One rank is enough to stop all. A launcher may drop the signal, or pass it to processes that it kills, such as a rank
# that is starting or a container's helpers. It is repeated because a driver that is not ready yet ignores it.
stop_ranks() {
  [ -z "${sender:-}" ] || return 0
  while kill -0 $$; do
    while read -r process; do kill -USR1 "$process" || true; done <"$rank_list" || true
    sleep 0.5
  done >/dev/null 2>&1 &
  sender=$!
}

clean_up() {
  [ -z "${sender:-}" ] || kill "$sender" 2>/dev/null || true
  rm -f -- "$rank_list"
}

# Runs the command as the job's ranks, and sets `status`.
run_ranks() {
  local container=() step interrupted=yes
  [ -z "${TESSELLA_IMAGE:-}" ] || container=(apptainer exec "${apptainer_options[@]}" "$TESSELLA_IMAGE")
  : >"$rank_list"
  trap clean_up EXIT
  trap 'interrupted=yes warned=yes; stop_ranks' USR1
  trap 'interrupted=yes cancelled=yes; stop_ranks' TERM
  [ -z "${warned:-}" ] || stop_ranks

  # In the background, because bash runs no trap during a foreground command. A trap ends `wait` early.
  srun "${srun_options[@]}" "${container[@]}" sh -c "$start_rank" sh "$(uname -n)" "$rank_list" "$@" &
  step=$!
  while [ -n "$interrupted" ]; do
    interrupted='' status=0
    wait "$step" || status=$?
  done
  : >"$rank_list"
}

run_job() {
  [ $# -ge 2 ] || end $refused_status "the arguments are PROBLEM CHECKPOINT [FLAGS OF tessella run]"
  local problem=$1 checkpoint=$2 limit=${TESSELLA_MAX_REQUEUES:-20} restart=() before flag timed=''
  shift 2
  [[ $limit =~ ^[0-9]+$ ]] || end $refused_status "TESSELLA_MAX_REQUEUES is '$limit', which is not a count"
  for flag in "$@"; do
    case ${flag%%=*} in
      --stop-after) timed=yes ;;
      --fresh | --restart)
        end $refused_status "$flag would apply to every requeued run too. To start afresh, remove $checkpoint." \
          "To go on from it, set TESSELLA_RESUME=1."
        ;;
    esac
  done

  # The first run refuses an old checkpoint, so any that a later run finds is this job's own.
  if [ -e "$checkpoint" ]; then
    [ "$restarts" -gt 0 ] || [ "${TESSELLA_RESUME:-}" = 1 ] ||
      end $refused_status "$checkpoint is from an earlier job. Remove it, or set TESSELLA_RESUME=1 to go on from it."
    restart=(--restart "$checkpoint")
  elif [ "${TESSELLA_RESUME:-}" = 1 ]; then
    end $refused_status "TESSELLA_RESUME is 1, but there is no $checkpoint"
  fi
  before=$(file_version "$checkpoint")
  mkdir -p -- "$(dirname -- "$checkpoint")"
  rank_list=$(realpath -ms -- "$checkpoint.ranks")

  export OMP_NUM_THREADS=$cores OMP_PROC_BIND=${OMP_PROC_BIND:-spread} OMP_PLACES=${OMP_PLACES:-cores}
  say "run $((restarts + 1)) starts${restart:+ from $checkpoint}"
  run_ranks "${TESSELLA_DRIVER:-tessella}" run "$problem" "${restart[@]}" "$@"

  [ "$status" -eq $stopped_status ] || end "$status" "the run ended with status $status"
  [ "$(file_version "$checkpoint")" != "$before" ] ||
    end 1 "the run stopped without writing $checkpoint. CHECKPOINT must be the file that the checkpoint step writes."
  # Requeueing a job that was cancelled would bring it back.
  if [ -z "${warned:-}$timed" ] || [ -n "${cancelled:-}" ]; then
    end $stopped_status "stopped on request. TESSELLA_RESUME=1 goes on from $checkpoint."
  fi
  [ "$restarts" -lt "$limit" ] ||
    end $stopped_status "not requeued after $restarts restarts. TESSELLA_RESUME=1 goes on from $checkpoint."
  say "requeueing"
  scontrol requeue "$job" ||
    end $stopped_status "Slurm did not requeue the job. TESSELLA_RESUME=1 goes on from $checkpoint."
}
