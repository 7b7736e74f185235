#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tessella/problem/detail/state.hpp"
#include "tessella/problem/detail/tuning.hpp"

// What a run, or its rehearsal, found out.
namespace tessella::detail {

struct StepRecord {
  std::string kind;
  int line = 0;
  int depth = 0;  ///< loops around it
  std::string algorithm{};
  std::string outputs{};  ///< "u: float32 (4, 5)"
  Index calls = 0;
  double seconds = 0;
  double bytes = 0;  ///< of the fields that its calls read and wrote
  std::vector<Index> tile{};
  bool tuned = false;
  std::string fused{};
  std::vector<std::string> frees{};  ///< the fields that no later step uses
  std::set<std::string> results{};   ///< that it makes
};

struct FieldRecord {
  std::string name;
  FieldInfo info;
  std::string spacing_from;  ///< empty if it is assumed
  bool from_file;
};

struct RunRecord {
  std::string space;
  std::string device;
  int threads = 1;
  int ranks = 1;
  double bytes_sent = 0;  ///< by this rank to the others
  Layout layout = Layout::right;
  std::vector<FieldRecord> fields;  ///< as declared
  std::vector<StepRecord> steps;    ///< in file order, loops included
  std::vector<Scalar> results;
  std::vector<std::string> warnings;
  std::vector<Ranking> rankings;
  std::size_t peak_bytes = 0;
  std::string failure;     ///< empty unless a step failed
  bool stopped = false;    ///< when asked to, after a checkpoint
  std::string checkpoint;  ///< the last one written
};

/// Gives `sink` the report's JSON piece by piece, as the results may be many.
void write_report(const RunRecord& record, const std::function<void(std::string_view)>& sink);

}  // namespace tessella::detail
