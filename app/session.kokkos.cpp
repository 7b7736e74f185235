#include <sched.h>

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "commands.hpp"
#include "kokkos_lifetime.hpp"
#include "table.hpp"
#include "tessella/core/machine.hpp"
#include "tessella/problem/problem.hpp"

namespace tessella::app {

/// With binding, OpenMP has narrowed this thread's own set before main.
std::vector<int> allowed_cores() {
  std::vector<int> cores;
#ifdef KOKKOS_ENABLE_OPENMP
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t before = cores.size();
    cores.resize(before + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data() + before);
  }
#endif
  if (cpu_set_t set; cores.empty() && sched_getaffinity(0, sizeof set, &set) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &set)) cores.push_back(core);
    }
  }
  return cores;
}

namespace {

/// The user's flags, and for what they leave open, a rank's own part of its node.
std::vector<std::string> kokkos_flags(const Arguments& arguments, double cores) {
  std::vector<std::string> flags = arguments.kokkos;
  const bool launched = arguments.world.size() > 1 || arguments.cores;
  if (!launched && std::isinf(machine::core_quota())) return flags;
  if (launched) flags.emplace_back("--kokkos-disable-warnings");  // each rank would print them
  const auto chosen = [&](const char* word, std::initializer_list<const char*> variables) {
    return std::any_of(flags.begin(), flags.end(),
                       [&](const std::string& flag) { return flag.find(word) != std::string::npos; }) ||
           std::any_of(variables.begin(), variables.end(),
                       [](const char* name) { return std::getenv(name) != nullptr; });
  };
  if (!chosen("threads", {"OMP_NUM_THREADS", "KOKKOS_NUM_THREADS"}))
    flags.push_back("--kokkos-num-threads=" + number_text(std::max(1.0, std::floor(cores))));
  if (machine::has_device && !lacks_gpu() && arguments.world.size() > 1 &&
      !chosen("device", {"KOKKOS_DEVICE_ID", "KOKKOS_VISIBLE_DEVICES", "KOKKOS_MAP_DEVICE_ID_BY"}))
    flags.push_back("--kokkos-device-id=" +
                    std::to_string(arguments.world.node_rank() % std::ssize(machine::devices())));
  return flags;
}

/// Empty unless threads outnumber cores.
std::string crowding_warning(const Ranks& ranks, double cores) {
  const int threads = machine::host_threads();
  const bool alone = ranks.size() == 1;
  if (threads <= (alone ? std::ceil(cores) : cores)) return {};
  const std::string who = alone ? "this process" : "rank " + std::to_string(ranks.rank());
  return "warning: " + who + " has " + std::to_string(threads) + (threads == 1 ? " thread" : " threads") + " on " +
         number_text(std::round(100 * cores) / 100) + (cores == 1 ? " core" : " cores") +
         ", so threads will wait for each other; use fewer, or give it more cores";
}

}  // namespace

Session::Session(const Arguments& arguments, const std::string& space) {
  if (lacks_gpu() && space == machine::spaces().front()) {
    throw InputError("this build needs a GPU for " + machine::spaces().front() +
                     ", and the machine has none that works; --space openmp runs on its processors");
  }
  // Binding is the scheduler's to choose; saying so stops Kokkos from warning on every run.
  if (std::getenv("OMP_PLACES") == nullptr) setenv("OMP_PROC_BIND", "false", 0);
  const double cores = arguments.cores ? *arguments.cores : cores_given(arguments.world);
  start_kokkos(kokkos_flags(arguments, cores));
  warning = crowding_warning(arguments.world, cores);
}

Session::~Session() { end_kokkos(); }

Report run_on_host(const Problem& problem, const RunOptions& options) {
  return problem.run(Kokkos::DefaultHostExecutionSpace(), options);
}

}  // namespace tessella::app
