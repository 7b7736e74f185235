#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/core/detail/array/small_array.hpp"
#include "tessella/distributed/detail/host_blocks.hpp"
#include "tessella/problem/detail/batches/batches.hpp"
#include "tessella/problem/detail/model/model.hpp"
#include "tessella/problem/detail/planning/clock.hpp"
#include "tessella/problem/detail/planning/field_info.hpp"
#include "tessella/problem/detail/report/history.hpp"

// Everything that has a name while a problem is planned or runs.
namespace tessella::detail {

struct Allocation;

/// Memory of the host program that stands for a field.
using Binding = HostBlocks;

/// The cells that are not finite which a field may hold on purpose. Each takes in those before it.
enum class Gaps : std::uint8_t {
  none,
  some_nan,  ///< beside finite cells
  some,      ///< infinities too
  any
};

/// What a loop knows of a field's cells being finite.
struct Finiteness {
  std::optional<Gaps> allowed{};     ///< empty until a loop has looked at the cells, or made them
  const Step* unverified = nullptr;  ///< the step that made them, if nothing has watched it
  bool may_diverge = false;          ///< whether that step's loop says so
};

struct Field {
  std::string name;
  const Declaration* declaration = nullptr;
  const Binding* binding = nullptr;
  std::optional<Type> declared{};
  bool keeps_boundary = false;                ///< under any formula
  std::optional<FieldInfo> info{};            ///< empty until it has been made
  Index version = 0;                          ///< counts the writes
  FaceRules proposed_rules{};                 ///< to show in a refusal, where its own are unknown
  std::shared_ptr<const SmallArray> known{};  ///< its cells, where a plan can have them without running

  std::shared_ptr<Allocation> allocation{};
  std::shared_ptr<Allocation> home{};  ///< the bound memory, if steps can work in it as it is
  Array array{};                       ///< this rank's block
  std::optional<Statistics> statistics{};
  /// The statistics that its writer took, for the next step alone: their sums are in another order, and a restarted
  /// run would not have them.
  std::optional<Statistics> fused_statistics{};
  Finiteness finiteness{};

  /// For a field that has been made.
  const FieldInfo& now() const;
  bool declares(std::string_view key) const { return declaration != nullptr && declaration->keys.has(key); }
  /// Notes that it has new cells.
  void assign(const FieldInfo& made);
};

struct Scalar {
  enum class Kind {
    parameter,
    loop,  ///< a loop's variable, or the time
    result,
    points,  ///< a table with a row for each point of a probe
    histogram,
    table
  };

  std::string name;
  Kind kind = Kind::parameter;
  std::optional<long double> value{};  ///< empty for a result that no step has made yet
  History history{};
  std::optional<double> estimate{};  ///< of a result that parameters and a `for` alone decide, before the run
  RegionTable header{};              ///< a table's columns. Only the first rank has its rows.
  std::size_t points = 0;
  std::string made_over{};  ///< the variable of the innermost loop around its last plan
  bool is_file = false;     ///< whether its value is the number of a file among the `Batches`

  /// As a pass has it.
  std::string pass_name() const { return is_file ? Passes::file_variable(name) : name; }
  bool is_number() const { return kind <= Kind::result; }
  std::optional<long double> foreseen() const { return value ? value : std::optional<long double>(estimate); }
};

inline constexpr Index most_passes = Index{1} << 53;

struct Loop {
  const Step* step;
  int variable;
  double passes;
  Index pass = 0;
  Index first = 0;             ///< passes of this run of the loop have this number or a higher one
  Index row = Passes::none;    ///< the number under which this pass's own results stand
  Index outer = Passes::none;  ///< that to which the passes inside it refer
  Index earlier = 0;           ///< the passes that a repeat has made in earlier passes of the repeats right around it
  bool rises = true;           ///< whether its values do
  Clock clock{};               ///< of an evolve

  bool repeats() const { return step->repeats(); }
};

/// What a step has set up from the fields' cells. It outlasts the step's plans, until the outermost step has ended.
struct KeptWork {
  std::shared_ptr<void> work;
  std::size_t bytes = 0;  ///< the most that it has held
};

class State {
 public:
  struct Name {
    bool is_field;
    int number;
  };

  std::optional<Name> find(const std::string& name) const;
  std::vector<std::string> all_names() const;
  /// "a field", "a parameter", ...
  std::string describe(const Name& name) const;

  /// The field of that name, which is added if it is new. Throws if the name is taken or cannot be one.
  int claim_field(const std::string& name);
  int claim_scalar(const std::string& name, Scalar::Kind kind);

  void enter_loop(const Step& step, double count, bool rises = true);
  void begin_pass(Index pass, double value);
  void leave_loop();
  /// These fields no longer exist, and give up their memory.
  void forget(const std::set<std::string>& names);
  /// The innermost `repeat`'s or `evolve`'s pass.
  std::optional<Index> step() const;

  /// Gives the problem the names `t` and `dt`. Before that evolve, the time is its start, if that is known.
  void add_time(const Step& first_evolve, std::optional<double> start);
  /// The open evolve, or null.
  const Loop* evolve() const;
  /// That of the innermost loop, which `t` and `dt` then show.
  void set_clock(const Clock& clock);

  double scalar_value(int number) const;
  /// The value of a variable that is a file.
  const std::string& file_of(int number) const {
    return batches->names.at(static_cast<std::size_t>(scalar_value(number)));
  }
  void set_result(int number, const Value& value);

  /// A result's last values, whose passes have their outer `shared` variables in common with the open ones.
  struct Recent {
    std::size_t first, shared;
  };
  /// Sharing as many as its latest value does, but at most `most_shared`. The history is not empty.
  Recent recent_values(const History& history, std::size_t most_shared) const;
  /// As `Passes::variables` would give them.
  std::vector<std::pair<std::string, double>> open_variables() const;

  /// The rows that can still gain a result.
  std::vector<Index> open_rows() const;

  const Definitions* definitions = nullptr;
  std::deque<Field> fields;
  std::deque<Scalar> scalars;
  int time = -1, time_step = -1;  ///< the scalars `t` and `dt`, if the problem has an evolve
  std::vector<Loop> loops;
  std::map<int, Index> earlier_passes;  ///< for `Loop::earlier`, by the loop's number among the steps
  Passes passes;
  Index outside_row = Passes::none;            ///< for what a loop has made before, and a step outside makes again
  int position = 0;                            ///< the number of the running step
  bool is_step_unfinished = false;             ///< whether a signal has stopped that step half way
  std::map<int, KeptWork> kept;                ///< by the step's number
  std::map<std::string, Index> series;         ///< the time steps written to each file
  std::map<std::string, double> series_times;  ///< the latest of each
  std::string last_checkpoint;
  std::shared_ptr<Batches> batches = std::make_shared<Batches>();
  std::size_t files_met = 0;  ///< the first of their names, which a restart must find unchanged
  /// The names that validation met. A run may lack some, if their steps have not been due.
  std::vector<std::string> foreseen;

 private:
  Index add_pass(std::size_t depth);
  void require_free(const std::string& name, const char* wanted) const;

  int first_evolve_ = -1;
  std::optional<double> start_;
  std::map<std::string, Name> names_;
  std::map<std::pair<std::string, std::size_t>, int>
      loop_variables_;  ///< by name and depth, so that plans outlive a loop
};

}  // namespace tessella::detail
