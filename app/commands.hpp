#pragma once

#include <string>
#include <vector>

#include "tessella/io/detail/stream/byte_stream.hpp"
#include "tessella/problem/detail/document.hpp"

// The subcommands. Each returns the exit status, or throws: an InputError for status 2, anything else for 1.
namespace tessella::app {

struct Arguments {
  std::string subject;  ///< a file, a step or a suite
  std::string space;
  std::string layout;
  std::string tile;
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
  detail::Communicator comm;
  std::optional<double> cores;  ///< its part of the node, if a launcher has started it beside separate runs
};

int run(const Arguments& arguments);
int check(const Arguments& arguments);
int tune(const Arguments& arguments);
int bench(const Arguments& arguments);
int info(const Arguments& arguments);

/// The problem file with the flags applied.
detail::Document load_document(const Arguments& arguments);
/// The flags alone, for a command without a file.
detail::Document flags_document(const Arguments& arguments);
/// Both do nothing without --report.
void require_report_writable(const Arguments& arguments);
void write_report(const Arguments& arguments, const std::function<void(const detail::ByteSink&)>& produce);
/// Standard error may be full or closed, which stops nothing.
void warn(const std::string& warning);
/// Whether all that was printed has arrived.
bool output_arrived();
/// "(?, 0.5, 0.5) um, from ..."
std::string spacing_text(const detail::Grid& grid, const std::string& source);

/// MPI, from its initialisation to its end, if a launcher has started this process to `run` a problem with others.
/// Only the first rank keeps a voice.
class World {
 public:
  explicit World(const std::vector<std::string>& words);
  World(const World&) = delete;
  ~World();

  detail::Communicator comm;
  std::optional<double> cores;  ///< as in Arguments
};

/// The cores that this process may run on.
std::vector<int> allowed_cores();
/// The cores that a rank has to itself. A core that several may run on counts as a fraction.
double cores_given(const detail::Communicator& comm);

/// Kokkos, from its initialisation to its end.
class Session {
 public:
  explicit Session(const Arguments& arguments);
  Session(const Session&) = delete;
  ~Session();

  std::string warning;  ///< if threads outnumber cores
};

}  // namespace tessella::app
