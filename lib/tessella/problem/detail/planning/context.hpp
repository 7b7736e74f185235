#pragma once

#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/io/detail/stream/protected_files.hpp"
#include "tessella/problem/detail/planning/state.hpp"
#include "tessella/problem/run.hpp"

namespace tessella::detail {

struct Identity;

/// What validation and the run have in common beyond the model.
struct Files {
  /// By field. Validation opens each, and the run reads it.
  std::map<std::string, std::shared_ptr<Reader>> readers{};
  std::map<std::pair<Path, int>, std::vector<double>> points{};  ///< of probes, by file and rank
  std::shared_ptr<Batches> batches = std::make_shared<Batches>();
  /// What a `read` remembers from file to file.
  struct Reading {
    std::shared_ptr<Bookmark> bookmark{};
    std::string first_unit{};              ///< of a file that has one
    std::map<std::string, Path> scales{};  ///< the first file without a spacing, without a unit, and with both
  };
  std::map<int, Reading> readings{};  ///< by the step's number
  ProtectedFiles protected_files{};
  /// As in ReadOptions, for a look at a file.
  std::vector<std::pair<std::string, Index>>* open_choices = nullptr;
};

/// What holds for a whole run.
struct Context {
  /// Evaluates the model's `execution`. A space that cannot run makes this the context of validation.
  Context(const Model& given_model, const Space& given_space, const Communicator& comm, const RunOptions& given_options,
          std::map<std::string, Binding> given_bindings = {});

  /// The same, in a space that only plans.
  Context for_planning() const;
  /// With the parameters, and the names of the declared fields.
  State initial_state() const;

  const Communicator& comm() const { return channel.comm; }
  const Decomposition& decomposition(const Grid& cells) const;
  Distribution distribution(const Grid& cells) const { return {channel, decomposition(cells)}; }
  /// How this rank's block of such a field lies in memory.
  Array geometry(const FieldInfo& info) const;
  bool is_restart_file(const Path& path) const;
  /// Throws unless an output other than a checkpoint may go there.
  void require_replaceable(const Path& path) const;
  /// Tells each warning once.
  void warn(const std::string& warning) const;

  const Model& model;
  const RunOptions& options;
  Space space;
  Channel channel;
  std::map<std::string, Binding> bindings;
  Layout layout = Layout::right;
  std::vector<Index> tile;  ///< the user's; empty to choose
  std::vector<Index> cuts;  ///< the user's ranks along each of the last axes; empty to choose
  int block_steps = 0;      ///< the passes of a repeat to take at once; 0 to choose
  Index earlier_collective_calls = channel.comm.collective_calls();
  std::string run_mark;
  std::shared_ptr<const Identity> identity;  ///< for a run that saves or restores a checkpoint
  std::shared_ptr<Files> files = std::make_shared<Files>();
  std::shared_ptr<std::vector<std::string>> warnings = std::make_shared<std::vector<std::string>>();

 private:
  mutable std::map<std::array<Index, 4>, Decomposition> decompositions_;  ///< by rank and shape
};

/// The space that `execution.space` names. Throws if this build lacks it.
Space::Kind chosen_space(const Model& model);

}  // namespace tessella::detail
