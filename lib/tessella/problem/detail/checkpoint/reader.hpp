#pragma once

#include "tessella/io/detail/hdf5/file.hpp"
#include "tessella/io/detail/stream/reading_ranks.hpp"
#include "tessella/problem/detail/checkpoint/identity.hpp"
#include "tessella/problem/detail/checkpoint/resume.hpp"

namespace tessella::detail {

class Checkpoint {
 public:
  /// Collective. Throws unless it is from this problem. The trace is that of its validation.
  Checkpoint(const Context& context, const Path& path, const Trace& trace);

  const std::vector<std::pair<std::string, FieldInfo>>& fields() const { return fields_; }
  void read_field(const std::string& name, const Distribution& grid, const Array& block) const;
  /// Gives the state all but its fields.
  Resume restore(State& state);

 private:
  void parse(const Context& context, int version, const Trace& trace);
  History history_of(const Communicator& comm, const std::string& result) const;
  FileInfo cells_of(const std::string& field) const;
  Words words_at(const std::string& path) const;

  ReadingRanks readers_;
  std::unique_ptr<const Hdf5File> file_;  ///< null on the other ranks
  std::vector<std::pair<std::string, FieldInfo>> fields_;
  std::vector<Scalar> results_;
  std::map<std::string, Index> series_;
  std::map<std::string, Gaps> gaps_;
  std::map<int, Index> earlier_passes_;
  Passes passes_;
  std::size_t files_met_ = 0;
  Resume resume_;
};

struct CheckpointStatus {
  std::string run_mark;  ///< empty in version 1
  bool finished;
};

/// Empty unless the file is a checkpoint that can be opened.
std::optional<CheckpointStatus> checkpoint_status(const Path& path);

}  // namespace tessella::detail
