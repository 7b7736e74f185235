#pragma once

#include "tessella/io/detail/hdf5_file.hpp"
#include "tessella/problem/detail/identity.hpp"

// A checkpoint is an HDF5 file: the attribute `tessella_checkpoint` has its format's version, /fields has a dataset for
// each field, and /state has everything else as JSON.

namespace tessella::detail {

/// The place from which a run goes on.
struct Resume {
  struct OpenLoop {
    Index pass;
    double passes;
  };

  int position = 0;  ///< the last step that is done
  std::vector<OpenLoop> loops{};
  std::shared_ptr<const LoopPass> pass{};
};

void write_checkpoint(const Path& path, const Context& context, const State& state);

class Checkpoint {
 public:
  /// Throws unless it is from this problem.
  Checkpoint(const Path& path, const Identity& identity);

  const std::vector<std::pair<std::string, FieldInfo>>& fields() const { return fields_; }
  void read_field(const std::string& name, const Distribution& grid, const Array& share) const;
  /// Gives the state all but its fields.
  Resume restore(State& state) const;

 private:
  void parse(const std::vector<std::uint8_t>& bytes, const Identity& identity);

  Hdf5File file_;
  std::vector<std::pair<std::string, FieldInfo>> fields_;
  std::vector<Scalar> results_;
  std::map<std::string, Index> series_;
  Index passes_ = 0;
  Resume resume_;
};

}  // namespace tessella::detail
