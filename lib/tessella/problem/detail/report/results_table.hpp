#pragma once

#include <string>
#include <vector>

#include "tessella/io/detail/stream/growing_file.hpp"
#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// Results as CSV with a header. It has a row for each pass that made one of them, with that pass's loop variables; a
/// histogram has a row for each bin, and a table for each region. Writing it again costs only the rows that have
/// changed.
class ResultsTable {
 public:
  /// It has only the rows of the passes that the outer `own_variables` of the open loops are in.
  ResultsTable(std::vector<std::string> names, std::size_t own_variables)
      : names_(std::move(names)), own_variables_(own_variables) {}

  void write(const Path& path, const State& state);

  /// Where a row begins or would begin, in the file and in each result's history.
  struct Mark {
    Index row;
    std::uint64_t offset;
    std::vector<std::size_t> places;
  };
  /// What a written file holds.
  struct Version {
    std::vector<std::string> variables{};
    std::vector<std::string> titles{};  ///< of the results
    bool has_outliers = false;
    std::vector<std::string> constants{};  ///< results from outside all loops stand in every row
    std::vector<Mark> marks{};             ///< of the rows that were open, and of the end
  };

 private:
  std::vector<std::string> names_;
  std::size_t own_variables_;
  GrowingFile<Version> file_;
};

}  // namespace tessella::detail
