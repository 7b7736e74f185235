#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>

#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/per_axis.hpp"
#include "tessella/distributed/detail/in_pieces.hpp"
#include "tessella/io/detail/stream/protected_files.hpp"
#include "tessella/problem/detail/formula_gaps.hpp"
#include "tessella/problem/detail/node.hpp"
#include "tessella/problem/detail/step.hpp"

namespace tessella::detail {

struct Identity;

/// How far a run is, among the steps outside all loops.
struct Progress {
  int step = 0;  ///< from 1
  int steps = 0;
  int line = 0;
  std::string_view kind{};
  double done = -1;  ///< the share of a loop's passes; negative in other steps
};

/// What holds for a whole run.
struct Context {
  Space space;
  Channel channel{};
  Layout layout = Layout::right;
  std::vector<Index> tile{};  ///< the user's; empty to choose
  bool flush_subnormals = false;
  int block_steps = 0;  ///< the passes of a repeat to take at once; 0 to choose
  const Node* grid = nullptr;
  std::filesystem::path input_folder{};
  std::filesystem::path output_folder{};
  std::function<void(const std::string&)> warn{};
  std::function<void(const Progress&)> progress{};
  /// Once this is true, the run saves a checkpoint and ends.
  const std::atomic<bool>* stop = nullptr;
  /// Set for a run that saves or restores a checkpoint; the runner fills it.
  std::shared_ptr<Identity> identity{};
  /// As in ReadOptions, for a look at a file.
  std::vector<std::pair<std::string, Index>>* open_choices = nullptr;
  Path restart{};
  Path report{};
  bool fresh = false;  ///< whether a checkpoint may replace another run's
  std::string run_mark{};
  ProtectedFiles protected_files{};
  /// The first step that a rehearsal met for each file that holds named arrays, and the name that it writes.
  std::map<Path, std::pair<const Node*, std::string>> written{};
  /// Declared fields whose cells a plan wanted, but could not have without running.
  std::set<std::string> wanted_cells{};
  /// Steps for which a rehearsal found no room to block in time.
  std::set<int> cramped{};

  Distribution distribution(const Grid& cells) const {
    return {channel, cells.shape, memory_order(layout, cells.rank, cells.shape)};
  }
  /// How this rank's share of such a field lies in memory.
  Array geometry(const FieldInfo& info) const;
};

/// What a plan declared, and what it took for granted.
struct Contract {
  struct Write {
    int field;
    FieldInfo info;
    int shares = -1;  ///< the input whose cells it takes as they are
    GapSources gaps{};
    bool from_all_reads = true;  ///< whether the gaps of every field that the step reads pass into it too
  };
  struct Tuning {
    std::string key;  ///< the operation and shape
    Grid grid;
    Index3 tile;
    bool remembered;
  };

  std::vector<int> reads;
  std::vector<Write> writes;
  std::vector<int> results;
  std::vector<std::pair<int, std::optional<FieldInfo>>> infos;
  std::vector<std::pair<int, Index>> versions;
  std::vector<std::pair<int, std::optional<long double>>> values;
  std::optional<Tuning> tuning;

  /// Whether planning again would give the same plan.
  bool holds(const State& state) const;
};

/// A step's view of the problem while it is planned.
class Setup {
 public:
  Setup(Context& given_context, State& given_state, const Node& given_keys)
      : context(given_context), state(given_state), keys(given_keys) {}

  const Space& space() const { return context.space; }
  const Communicator& comm() const { return context.channel.comm; }
  /// The space for floating-point arithmetic, which may flush subnormal numbers.
  Space arithmetic_space() const { return context.space.flushing_subnormals(context.flush_subnormals); }
  /// How often the step is expected to run.
  double calls() const;

  /// A number that decides a shape or a reach: a formula of parameters and loop variables.
  long double fixed_number(const Node& node);
  /// A formula that may use results too. Until they exist, it gives `stand_in`.
  long double number(const Node& node, long double stand_in);
  Index fixed_whole(const Node& node, Index least, Index most);
  Index whole(const Node& node, Index least, Index most);
  /// The plan is made again when this value changes.
  void depend_on(int scalar);

  /// The existing field that the node names.
  int field(const Node& name) const;
  /// Adds the field to the step's inputs, and returns its place among them.
  int read(int field);
  /// Reads the field that the key names.
  FieldInfo input(const char* key = "input");
  /// What the field of this name is like now, if there is one.
  std::optional<FieldInfo> existing(const Node& name);
  /// The type that it keeps under every step, or else `natural`.
  Type kept_type(const Node& name, Type natural) const;
  /// Adds an output, and returns its place. Its cells are converted afterwards if the field has a declared type.
  int write(const Node& name, const FieldInfo& info, int shares = -1);
  int result(const Node& name, const std::string& suffix = {}, Scalar::Kind kind = Scalar::Kind::result);
  /// The cells of a field. While they are unknown, each is `stand_in(number)`.
  std::shared_ptr<const SmallArray> cells_of(int field, long double (*stand_in)(Index));

  Array geometry(const FieldInfo& info) const { return context.geometry(info); }
  Distribution distribution(const Grid& grid) const { return context.distribution(grid); }
  /// The same for the layers below; null on one rank.
  std::shared_ptr<const Partition> partition(const Grid& grid) const;
  /// The tile for an operation on this grid: the user's, one that `tune` found, or all zero.
  Index3 tile(const Grid& grid, const std::string& operation);
  Job job(const FieldInfo& in, const FieldInfo& out, const std::string& operation);
  /// For an operation that reads whole lines, and has no tile.
  Job job_on_lines(const FieldInfo& in, const FieldInfo& out) const {
    return {space(), geometry(in), geometry(out), in.grid.shape, {}, false, partition(in.grid)};
  }
  /// Plans an operation of bounded reach for `job`, on one rank or many.
  OperationPtr plan_local(const Job& job, const Grid& in, const Grid& out, const Local& local) const;

  Context& context;
  State& state;
  const Node& keys;
  Contract contract;
  std::optional<Index3> trial_tile;
  /// What outputs that are declared from now on may hold on purpose.
  Gaps gaps = Gaps::none;
  /// Where a declared field's spacing came from; empty if it is assumed.
  std::string spacing_from;
  /// The field whose statistics the next step wants.
  std::string tallied_next;

 private:
  std::optional<long double> evaluate(const Node& node, bool fixed);
};

/// The action of a step with one input and one output.
Action action_of(const OperationPtr& operation);

/// Reads all of a field's cells to the host of every rank.
SmallArray download_cells(const Context& context, const Field& field);

}  // namespace tessella::detail
