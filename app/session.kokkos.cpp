#include <sched.h>

#include <Kokkos_Core.hpp>
#include <cstdlib>

#include "commands.hpp"
#include "tessella/core/detail/exec/bridges.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/gpu/device.hpp"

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
  const bool launched = !arguments.comm.alone() || arguments.cores;
  if (!launched && std::isinf(detail::core_quota())) return flags;
  if (launched) flags.emplace_back("--kokkos-disable-warnings");  // each rank would print them
  const auto chosen = [&](const char* word, std::initializer_list<const char*> variables) {
    return std::any_of(flags.begin(), flags.end(),
                       [&](const std::string& flag) { return flag.find(word) != std::string::npos; }) ||
           std::any_of(variables.begin(), variables.end(),
                       [](const char* name) { return std::getenv(name) != nullptr; });
  };
  if (!chosen("threads", {"OMP_NUM_THREADS", "KOKKOS_NUM_THREADS"}))
    flags.push_back(detail::text("--kokkos-num-threads=", std::max(1.0, std::floor(cores))));
  if (detail::has_device && !arguments.comm.alone() &&
      !chosen("device", {"KOKKOS_DEVICE_ID", "KOKKOS_VISIBLE_DEVICES", "KOKKOS_MAP_DEVICE_ID_BY"}))
    flags.push_back(detail::text("--kokkos-device-id=", arguments.comm.node_rank() % std::ssize(detail::devices())));
  return flags;
}

}  // namespace

Session::Session(const Arguments& arguments) {
  if (detail::has_device && detail::devices().empty()) {
    throw InputError("this build needs a GPU for " + detail::built_spaces().front() +
                     ", and the machine has none that works; Kokkos does not start without it");
  }
  // Binding is the scheduler's to choose; saying so stops Kokkos from warning on every run.
  if (std::getenv("OMP_PLACES") == nullptr) setenv("OMP_PROC_BIND", "false", 0);
  const double cores = arguments.cores ? *arguments.cores : cores_given(arguments.comm);
  std::vector<std::string> words{"tessella"};
  for (const std::string& flag : kokkos_flags(arguments, cores)) words.push_back(detail::kokkos_flag(flag));
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  auto count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  Kokkos::initialize(count, pointers.data());

  const int threads = detail::Space::default_instance(detail::Space::Kind::host).workers();
  if (threads > (arguments.comm.alone() ? std::ceil(cores) : cores)) {
    warning = detail::text(
        "warning: ", arguments.comm.alone() ? "this process" : detail::text("rank ", arguments.comm.rank()), " has ",
        threads, threads == 1 ? " thread" : " threads", " on ", std::round(100 * cores) / 100,
        cores == 1 ? " core" : " cores", ", so threads will wait for each other; use fewer, or give it more cores");
  }
}

Session::~Session() { Kokkos::finalize(); }

}  // namespace tessella::app
