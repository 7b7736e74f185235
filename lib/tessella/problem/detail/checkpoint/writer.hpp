#pragma once

#include "tessella/io/detail/stream/growing_file.hpp"
#include "tessella/problem/detail/planning/context.hpp"

namespace tessella::detail {

class Hdf5File;

/// Saves a run's state again and again. Once the results outweigh the fields, only the new ones are written.
class CheckpointWriter {
 public:
  /// Collective.
  void write(const Path& path, const Context& context, const State& state);

 private:
  struct Version {
    std::vector<std::pair<std::string, FieldInfo>> fields;
    std::vector<std::uint64_t> places;   ///< of their cells
    std::map<std::string, Index> words;  ///< in each list that is only added to
  };

  static Version create(const Hdf5File& file, const Context& context, Version version);

  GrowingFile<Version> file_;
};

/// The checkpoint step that can save a run which stops after `done`: that of the innermost open loop, if it has one.
/// Null while the name of each needs a loop that is not open, or a result that is not made.
const Step* checkpoint_after(const Step& done, const Model& model, const State& state);

/// Notes in the run's checkpoints that it has ended, so that a new run may replace them. Collective.
void mark_finished(const Context& context);

}  // namespace tessella::detail
