#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tessella/core/error.hpp"
#include "tessella/io/array_info.hpp"
#include "tessella/regions/table.hpp"

namespace tessella {
namespace detail {
struct RunRecord;
}

struct FieldSummary {
  std::string name;
  ArrayInfo info;
  std::string boundary;  ///< as a problem file would give it
  bool from_file = false;
};

struct StepSummary {
  std::string kind;
  int line = 0;
  int depth = 0;  ///< loops around it
  std::string algorithm{};
  std::string outputs{};     ///< "u: float32 (4, 5)"
  std::string boundaries{};  ///< of the outputs, in their order
  Index calls = 0;
  double seconds = 0;
  double bytes = 0;  ///< of the fields that its calls read and wrote
  std::vector<Index> tile{};
  bool tuned = false;
  std::string fused{};
  std::vector<std::string> frees{};  ///< the fields that no later step uses
};

struct ResultSummary {
  std::string name;
  std::string latest;  ///< a number with all its digits, "a histogram of 10 bins" or "a table of 3 regions"
  std::size_t count = 0;
};

/// The candidate tiles of one step. An empty tile is the default one.
struct TileRanking {
  struct Trial {
    std::vector<Index> tile;
    double seconds = 0;
    bool agrees = true;  ///< with the default's answer
  };

  std::string step{};           ///< its kind and line
  std::string key{};            ///< the operation and shape
  std::vector<Trial> trials{};  ///< the fastest first
  std::vector<Index> winner{};
  bool stored = false;  ///< in the cache folder
};

/// What ran, and what it cost. On many ranks, the figures are the calling rank's.
struct Summary {
  std::string space;
  std::string device;
  int threads = 1;
  int ranks = 1;
  std::string layout;
  std::size_t peak_bytes = 0;
  /// The ranks along each axis of the largest declared field.
  std::vector<Index> decomposition;
  double bytes_sent = 0;  ///< from a check: about what a rank sends for one call of each step
  Index collective_calls = 0;
  std::vector<FieldSummary> fields;  ///< as declared
  std::vector<std::string> files;    ///< of each `for` over files, in their order
  std::vector<StepSummary> steps;    ///< in file order, loops included
  std::vector<ResultSummary> results;
  std::vector<TileRanking> rankings;  ///< from Problem::tune
  std::vector<std::string> warnings;
  std::string error;       ///< empty unless a step failed
  bool stopped = false;    ///< because it was asked to
  std::string checkpoint;  ///< the last one written
};

struct HistogramResult {
  std::vector<double> edges;
  std::vector<std::uint64_t> counts;
  std::uint64_t below = 0, above = 0, nan = 0;  ///< the cells in no bin
};

/// 128 bits, which hold any count, and any sum of integers.
using WholeNumber = detail::Int128;
/// One value of any result. The vector has a probe's points.
using ResultValue = std::variant<double, WholeNumber, std::vector<double>, HistogramResult, RegionTable>;

/// What a run found.
class Report {
 public:
  explicit Report(detail::RunRecord record);

  /// A result's latest value. Throws if the run made no number of that name.
  double result(const std::string& name) const;
  /// Each value that a loop made, or a histogram's latest counts. A probe's points follow each other, pass by pass.
  std::vector<double> values(const std::string& name) const;
  /// The latest table that a `measure` made. On many ranks, only the first has its rows.
  RegionTable table(const std::string& name) const;
  /// One of the ResultSummary::count values of a result of any kind, from 0.
  ResultValue value(const std::string& name, std::size_t number) const;
  /// The names that `field` takes.
  std::vector<std::string> kept_fields() const;
  /// This rank's cells of a field in RunOptions::keep, as the run left them.
  AnyArray field(const std::string& name) const;
  const Summary& summary() const;
  const std::vector<std::string>& warnings() const { return summary().warnings; }

  /// As the driver's --report.
  std::string json() const;
  /// Writes that to a file, whole or not at all.
  void save(const std::filesystem::path& file) const;

 private:
  std::shared_ptr<const detail::RunRecord> record_;
};

/// A step failed.
class RunError : public Error {
 public:
  explicit RunError(Report report) : Error(report.summary().error), report_(std::move(report)) {}

  /// Of the run up to there.
  const Report& report() const { return report_; }

 private:
  Report report_;
};

}  // namespace tessella
