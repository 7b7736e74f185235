#pragma once

#include "tessella/io/detail/stream/growing_file.hpp"
#include "tessella/problem/detail/setup.hpp"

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

/// Notes in a checkpoint of that run that it has ended, so that a new run may replace it. Leaves other files alone.
void mark_finished(const Path& path, const std::string& run_mark);

}  // namespace tessella::detail
