#pragma once

#include <optional>
#include <vector>

#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

struct PlannedStep {
  Action action;
  Contract contract;
};

/// Gives planned steps their memory, runs them, and makes their outputs the fields' values. Every step writes to memory
/// that it does not read. In a space that only plans, it does all that but the running.
class Executor {
 public:
  /// `room` is the memory that may be taken. Only a space that plans refuses to take more.
  Executor(Context& context, State& state, std::size_t room)
      : context_(context), state_(state), pool_(context.space), room_(room) {}

  void execute(const PlannedStep& step);
  /// Whether there is room for `step`, which takes the place of `plain`, after that has run.
  bool has_room(const PlannedStep& step, const PlannedStep& plain) const;
  /// The arrays that the step would read and write, which last as long as `blocks`.
  std::pair<std::vector<Array>, std::vector<Array>> spare_arrays(const Contract& contract,
                                                                 std::vector<BlockPtr>& blocks);

  /// Makes bound memory a field's value. Steps work in it if it lies as the run's own fields do.
  void adopt(int number, const FieldInfo& info, const Binding& binding);
  /// Leaves each bound field's value in its View.
  void hand_back();

  Pool& pool() { return pool_; }

 private:
  Array array_in(const Block& block, const FieldInfo& info) const;
  BlockPtr acquire(std::size_t bytes);
  BlockPtr acquire(const FieldInfo& info) { return acquire(context_.geometry(info).bytes()); }
  /// Whether the ranks' Views are other parts of the field than their shares.
  bool is_cut_otherwise(const Binding& binding, const Grid& grid) const;
  BlockPtr block_for(const Field& field, const FieldInfo& info);
  void copy(const Array& from, const Array& to) const;
  void assign(Field& field, const FieldInfo& info, BlockPtr block);

  Context& context_;
  State& state_;
  Pool pool_;
  std::size_t room_;
  std::vector<Array> in_, out_;
  std::vector<BlockPtr> blocks_;
  std::vector<std::optional<Statistics>> statistics_;
};

}  // namespace tessella::detail
