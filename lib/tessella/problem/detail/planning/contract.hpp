#pragma once

#include <span>

#include "tessella/formula/detail/analysis/linear_rule.hpp"
#include "tessella/problem/detail/formulas/formula_gaps.hpp"
#include "tessella/problem/detail/planning/file_name.hpp"

// A planned step: the contract that the passes and the executor read, and the work that only the executor calls.
namespace tessella::detail {

struct Format;

/// A file that a step writes.
struct FileOutput {
  enum class Kind {
    whole,   ///< each write replaces the last
    table,   ///< each write holds the earlier ones too
    series,  ///< each write adds a time step
    checkpoint
  };

  FileName name;
  Kind kind;
  std::string content;  ///< "'u'"
  bool overwrites;
  /// Throws if a file must not be replaced. It is not asked if the step `overwrites`.
  std::function<void(const Path&)> require_harmless;
  const Format* format = nullptr;  ///< of an array file
  Index slices = 1;                ///< the files of one write

  /// Throws if the slices would join those of a longer stack.
  std::vector<Path> paths(const State& state, FileName::Unknown unknown = FileName::Unknown::fails) const;
};

/// What a plan declared, and what it took for granted.
struct Contract {
  struct Write {
    int field;
    FieldInfo info;
    int aliases = -1;  ///< the input whose memory it takes as it is
    GapSources gaps{};
    bool from_all_reads = true;  ///< whether the gaps of every field that the step reads pass into it too
    bool may_overwrite = false;  ///< whether it takes the field's own memory, if nothing else refers to that
  };
  struct Tuning {
    std::string key;  ///< the operation and shape
    int rank;
    Index3 tile;
    bool remembered;
  };

  std::vector<int> reads;
  std::vector<Write> writes;
  std::vector<int> results;
  std::optional<FileOutput> output;
  std::size_t workspace = 0;
  std::size_t kept_bytes = 0;  ///< the least that it allocates by itself; see KeptWork
  double bytes_sent = 0;       ///< by this rank in a call; of a solve, in an iteration
  double inner_bytes = 0;      ///< of whole arrays in its workspace that a call writes or reads, beyond `reads`
  int passes = 1;              ///< of its loop that a call takes
  std::size_t watched = 0;     ///< so many of its first outputs note values that are not finite as they are stored
  std::vector<LinearRule> linear;
  std::optional<Tuning> tuning;
  std::string algorithm;
  std::string fused;         ///< what it does in the same pass over memory
  std::string spacing_from;  ///< of a declared field; empty if it is assumed

  std::vector<std::pair<int, std::optional<FieldInfo>>> infos;
  std::vector<std::pair<int, Index>> versions;  ///< of the fields whose cells went into the plan
  std::vector<std::pair<int, std::optional<long double>>> values;

  /// Whether planning again would give the same plan.
  bool holds(const State& state) const;
};

struct StepPlan {
  StepWork work;
  Contract contract;
};

/// What the passes ask of a plan beyond its step's keys.
struct PlanRequest {
  std::string statistics_of{};  ///< an output's, for the next step
  bool blocks_in_time = false;  ///< a plan that cannot has no work
  std::optional<Index3> tile{};
};

/// A StepCall, as the library's own kernels take it.
struct StepArguments {
  std::span<const Array> in;  ///< in the order of Contract::reads
  std::span<const Array>
      out;  ///< in the order of Contract::writes; they overlap no input, unless they may overwrite it
  std::byte* workspace;
  State& state;
  const Space& space;
  /// Where a step may leave an output's statistics, to spare the next reduction its pass.
  std::span<std::optional<Statistics>> statistics{};
  Watch watch{};  ///< for the first output
  const Path* file = nullptr;
};

}  // namespace tessella::detail
