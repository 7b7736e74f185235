#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

namespace tessella::detail {

/// The `file` of a declaration or a `read`, with the keys that say how to read it.
class FieldFile {
 public:
  explicit FieldFile(Planner& planner);

  /// As messages give it.
  const Path& path() const { return path_; }
  /// These are collective. The first notes the file as an input of that field.
  std::shared_ptr<Reader> open(const std::string& field) const;
  void read(Reader& reader, const Distribution& grid, const Array& block) const;

 private:
  const Context* context_;
  ReadOptions options_;
  std::vector<Index> from_, to_;
  Place place_;
  Path path_;
  std::vector<Path> slices_;  ///< if they are listed
};

/// From the problem file's folder.
Path input_path(const Model& model, const Word& file);

}  // namespace tessella::detail
