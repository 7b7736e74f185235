#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

namespace tessella::detail {

/// A declaration's `file`, with the path that messages give for it.
struct FieldFile {
  std::shared_ptr<Reader> reader;
  Path path;
};

/// From the problem file's folder.
Path input_path(const Model& model, const Word& file);

/// Opens it, unless this run has done so.
FieldFile open_field_file(Planner& planner, const std::string& field);

}  // namespace tessella::detail
