#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "commands.hpp"
#include "tessella/core/machine.hpp"

#ifdef TESSELLA_HAS_MPI
#include <set>
#include "tessella/distributed/mpi.hpp"
#endif

namespace tessella::app {
namespace {

bool speaks = true;

long count_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::strtol(value, nullptr, 10) : 0;
}

/// The shell of `srun --pty bash` hands its task's variables to all that it starts.
bool in_interactive_shell() {
  return std::getenv("SLURM_PTY_PORT") != nullptr && count_in("SLURM_TASK_PID") != getpid() &&
         isatty(STDIN_FILENO) != 0;
}

/// Starting MPI without a launcher takes a while, and fails in many containers. Slurm's count of tasks does not tell:
/// MPI finds the other ranks only through a process manager's variables.
bool was_launched() {
  if (const char* wanted = std::getenv("TESSELLA_MPI"); wanted != nullptr && *wanted != '\0') return *wanted != '0';
  for (const char* size : {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"}) {
    if (count_in(size) > 0) return count_in(size) > 1;
  }
  if (in_interactive_shell()) return false;
  if (count_in("PMI_SIZE") > 0) return count_in("PMI_SIZE") > 1;
  if (std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr)
    return count_in("SLURM_STEP_NUM_TASKS") != 1;
  if (count_in("SLURM_STEP_NUM_TASKS") > 1 && count_in("SLURM_PROCID") == 1)
    warn(
        "warning: srun gives MPI no way to the other tasks, so each runs by itself; to share a problem, add "
        "--mpi=pmix");
  return false;
}

#ifdef TESSELLA_HAS_MPI
/// Whether no two ranks have one command in one folder, so that the launcher only serves to start separate runs.
bool are_separate_runs(const Ranks& ranks, const std::vector<std::string>& words) {
  std::error_code ignored;
  std::string command = std::filesystem::current_path(ignored).string();
  for (const std::string& word : words) command += '\n' + word;
  const std::vector<std::size_t> all = ranks.all_gather(std::vector{std::hash<std::string>()(command)});
  return std::set(all.begin(), all.end()).size() == all.size();
}
#endif

}  // namespace

World::World(const std::vector<std::string>& words) {
  std::vector<std::string> own = words;
  std::erase_if(own, [](const std::string& word) { return word.starts_with("--kokkos-"); });
  if (own.empty() || own[0] != "run" || !was_launched()) return;
#ifdef TESSELLA_HAS_MPI
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  ranks = ranks_of(MPI_COMM_WORLD);
  if (ranks.size() == 1) warn("warning: MPI sees no other rank, so this process runs the whole problem by itself");
  if (are_separate_runs(ranks, own)) {
    cores = cores_given(ranks);
    ranks = {};
    MPI_Finalize();
  }
  speaks = ranks.rank() == 0;
  if (!speaks && std::freopen("/dev/null", "w", stdout) == nullptr) std::perror("/dev/null");
#else
  warn("warning: this build has no MPI, so each process runs the whole problem by itself");
#endif
}

World::~World() {
  if (ranks.size() == 1) return;
  // A launcher ends all ranks as soon as one exits with an error, so none may exit before the first has spoken.
  std::fflush(stdout);
  ranks.barrier();
  ranks = {};
#ifdef TESSELLA_HAS_MPI
  MPI_Finalize();
#endif
}

void warn(const std::string& warning) {
  if (speaks) std::fputs((warning + "\n").c_str(), stderr);
}

bool output_arrived() { return std::fflush(stdout) == 0 && std::ferror(stdout) == 0; }

double cores_given(const Ranks& ranks) {
  const std::vector<int> allowed = allowed_cores();
  struct Claim {
    int node, core;
  };
  std::vector<Claim> own;
  own.reserve(allowed.size());
  for (const int core : allowed) own.push_back({ranks.node(), core});
  std::map<int, int> users;
  for (const Claim& claim : ranks.all_gather(own)) users[claim.core] += claim.node == ranks.node() ? 1 : 0;
  double cores = 0;
  for (const int core : allowed) cores += 1.0 / users[core];
  return std::min(std::round(cores * 1000) / 1000, machine::core_quota() / ranks.node_size());
}

}  // namespace tessella::app
