#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "commands.hpp"
#include "tessella/core/detail/machine.hpp"

#ifdef TESSELLA_HAS_MPI
#include <set>
#include "tessella/core/detail/cache.hpp"
#include "tessella/distributed/mpi.hpp"
#endif

namespace tessella::app {
namespace {

bool speaks = true;

/// Starting MPI without a launcher takes a while, and fails in many containers.
bool was_launched() {
  if (const char* wanted = std::getenv("TESSELLA_MPI"); wanted != nullptr && *wanted != '\0') return *wanted != '0';
  for (const char* size : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(size)) return std::strtol(value, nullptr, 10) > 1;
  }
  return std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

#ifdef TESSELLA_HAS_MPI
/// Whether no two ranks have one command in one folder, so that the launcher only serves to start separate runs.
bool are_separate_runs(const detail::Team& team, const std::vector<std::string>& words) {
  std::error_code ignored;
  const std::string command = std::filesystem::current_path(ignored).string() + '\n' + detail::joined(words, "\n");
  const std::vector<std::uint64_t> all = team.joined(std::vector{detail::checksum(command)});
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
  team = detail::Team(ranks_of(MPI_COMM_WORLD));
  if (team.alone()) warn("warning: MPI sees no other rank, so this process runs the whole problem by itself");
  if (are_separate_runs(team, own)) {
    team = {};
    MPI_Finalize();
  }
  speaks = team.leads();
  if (!speaks && std::freopen("/dev/null", "w", stdout) == nullptr) std::perror("/dev/null");
#else
  warn("warning: this build has no MPI, so each process runs the whole problem by itself");
#endif
}

World::~World() {
  if (team.alone()) return;
  // A launcher ends all ranks as soon as one exits with an error, so none may exit before the first has spoken.
  std::fflush(stdout);
  team.wire().joined({});
  team = {};
#ifdef TESSELLA_HAS_MPI
  MPI_Finalize();
#endif
}

void warn(const std::string& warning) {
  if (speaks) fmt::print(stderr, "{}\n", warning);
}

double cores_given(const detail::Team& team, const std::vector<int>& allowed) {
  struct Claim {
    int node, core;
  };
  std::vector<Claim> own;
  own.reserve(allowed.size());
  for (const int core : allowed) own.push_back({team.node(), core});
  std::map<int, int> users;
  for (const Claim& claim : team.joined(own)) users[claim.core] += claim.node == team.node() ? 1 : 0;
  double cores = 0;
  for (const int core : allowed) cores += 1.0 / users[core];
  return std::min(std::round(cores * 1000) / 1000, detail::core_quota() / team.node_size());
}

}  // namespace tessella::app
