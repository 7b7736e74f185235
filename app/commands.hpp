#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tessella/problem/run.hpp"

// The subcommands. Each returns the exit status, or throws: an InputError for status 2, anything else for 1.
namespace tessella::app {

struct Arguments {
  std::string subject;  ///< a file, a step or a suite
  std::string space;
  std::string layout;
  std::string tile;
  std::string decomposition;
  std::vector<std::string> settings;
  std::string output_dir;
  std::string report;
  std::string restart;
  std::string stop_after;
  bool fresh = false;
  bool quiet = false;
  Index size = 512;
  std::string type = "float32";
  bool no_plain = false;
  std::vector<std::string> only;
  std::vector<std::string> kokkos;  ///< the --kokkos-* flags
  int ranks = 1;                    ///< that `check` plans for
  Ranks world;
  std::optional<double> cores;  ///< its part of the node, if a launcher has started it beside separate runs
};

int run(const Arguments& arguments);
int check(const Arguments& arguments);
int tune(const Arguments& arguments);
int bench(const Arguments& arguments);
int info(const Arguments& arguments);

/// The problem with the flags applied.
Problem with_flags(Problem problem, const Arguments& arguments);
/// The same for the problem file. Throws if this build lacks its space, which Kokkos need not start to tell.
Problem load_problem(const Arguments& arguments);
/// Standard error may be full or closed, which stops nothing.
void warn(const std::string& warning);
/// Whether all that was printed has arrived.
bool output_arrived();

/// Runs `work`, and makes an Error from it an InputError of `source`.
template <class Work>
auto as_input(const std::string& source, const Work& work) {
  try {
    return work();
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(source + ": " + error.what());
  }
}

/// MPI, from its initialisation to its end, if a launcher has started this process to `run` a problem with others.
/// Only the first rank keeps a voice.
class World {
 public:
  explicit World(const std::vector<std::string>& words);
  World(const World&) = delete;
  ~World();

  Ranks ranks;
  std::optional<double> cores;  ///< as in Arguments
};

/// The cores that this process may run on.
std::vector<int> allowed_cores();
/// The cores that a rank has to itself. A core that several may run on counts as a fraction.
double cores_given(const Ranks& ranks);

/// Kokkos, from its initialisation to its end.
class Session {
 public:
  /// `space` is Kokkos's name for the one that will be used. Only the GPU's own needs the machine to have a GPU.
  Session(const Arguments& arguments, const std::string& space);
  Session(const Session&) = delete;
  ~Session();

  std::string warning;  ///< if threads outnumber cores
};

/// Runs it on the host, even in a build for a GPU. Needs a Session.
Report run_on_host(const Problem& problem, const RunOptions& options);

}  // namespace tessella::app
