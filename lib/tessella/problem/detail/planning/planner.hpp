#pragma once

#include "tessella/distributed/detail/executor.hpp"
#include "tessella/problem/detail/planning/context.hpp"
#include "tessella/problem/detail/planning/contract.hpp"

namespace tessella::detail {

/// What stands behind a StepSetup: it evaluates a step's values, and fills its contract.
class Planner {
 public:
  Planner(const Context& given_context, State& given_state, const Keys& given_keys, PlanRequest given_request = {})
      : context(given_context), state(given_state), keys(given_keys), request(std::move(given_request)) {}

  const Space& space() const { return context.space; }
  /// The space for floating-point arithmetic, which may flush subnormal numbers.
  Space arithmetic_space() const { return space().flushing_subnormals(context.model.execution.flush_subnormals); }

  /// A number that decides a shape or a reach: a formula of parameters and loop variables.
  long double fixed_number(const Formula& formula);
  /// A formula that may use results too. It has no value while they have none.
  std::optional<long double> number(const Formula& formula);
  Index fixed_whole(const Formula& formula, Index least, Index most);
  /// Until its results exist, it is the nearest to 1.
  Index whole(const Formula& formula, Index least, Index most);
  /// The plan is made again when this value changes.
  void depend_on(int scalar);

  /// The existing field of that name.
  int field(const Word& name) const;
  /// Adds the field to the step's inputs, and returns its place among them.
  int read(int field);
  /// Reads the field that the key names.
  FieldInfo input(const std::string& key = "input");
  /// The field that a step is about to write, which may be new. The plan depends on what it is like now.
  Field& target(const Word& name);
  /// The type that the key's field keeps under every step, if it has one.
  std::optional<Type> declared_type(const std::string& key) const;
  /// Adds an output. Its cells are converted afterwards if the field has a declared type.
  Contract::Write& write(const Word& name, FieldInfo info);
  Contract::Write& output(const FieldInfo& info) { return write(keys.word("output"), info); }
  int result(const Word& name, const std::string& suffix = {}, Scalar::Kind kind = Scalar::Kind::result);
  /// That of the key `file`.
  FileName file_name(bool takes_slices = false) const {
    return {state, keys.at<FilePattern>("file"), context.options.output_dir, takes_slices};
  }
  /// Throws for a file that an output other than a checkpoint must not replace.
  auto replacement_check() const { return std::bind_front(&Context::require_replaceable, &context); }
  /// Lists, or the cells of a field. While those are unknown, each is `stand_in(number)`.
  std::shared_ptr<const SmallArray> cells(const CellsValue& given, long double (*stand_in)(Index));

  Distribution distribution(const Grid& grid) const { return context.distribution(grid); }
  /// The tile for an operation on this grid: the user's, one that `tune` found, or all zero for the default.
  Index3 tile(const Grid& grid, const std::string& operation);
  /// On the blocks of two fields. An operation without a name has no tile.
  Job job(const FieldInfo& in, const FieldInfo& out, const std::string& operation = {});
  /// The work of a step with one input and one output.
  StepWork work_of(const OperationPtr& operation);

  const Context& context;
  State& state;
  const Keys& keys;
  const PlanRequest request;
  const Step* step = nullptr;  ///< null for a declaration
  Contract contract;
  /// What outputs that are declared from now on may hold on purpose.
  Gaps gaps = Gaps::none;
  /// The inputs that the work gets with a halo, by their place, with its width.
  std::map<int, Index> halos;
};

StepPlan plan_step(const Context& context, State& state, const Step& step, const PlanRequest& request = {});

/// Reads all of a field's cells to the host of every rank.
SmallArray download_cells(const Context& context, const Field& field);

}  // namespace tessella::detail
