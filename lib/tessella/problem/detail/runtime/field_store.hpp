#pragma once

#include "tessella/core/detail/exec/pool.hpp"
#include "tessella/problem/detail/planning/context.hpp"
#include "tessella/problem/detail/planning/contract.hpp"

namespace tessella::detail {

/// Gives planned steps their memory, calls them, and makes their outputs the fields' values. Every step writes to
/// memory that it does not read. In a space that only plans, it does all that but the calling.
class FieldStore {
 public:
  /// Only a space that plans refuses to take more than `budget`.
  FieldStore(const Context& context, State& state, std::size_t budget)
      : context_(context), state_(state), pool_(context.space), budget_(budget) {}

  void execute(const Contract& contract, const StepWork& work, const Watch& watch = {}, const Path* file = nullptr);
  /// The same for a declaration. Steps work in bound memory if it lies as the run's own fields do.
  void declare(const Contract& contract, const StepWork& work);
  /// Between the outermost steps. What those have kept goes too.
  void free(const std::set<std::string>& fields);
  void begin_pass(const Step& loop);
  void end_loop(const Step& loop);

  /// Whether there is memory for `blocked`, which takes the place of `single`, after that has run.
  bool can_afford(const Contract& blocked, const Contract& single) const;
  std::size_t peak_bytes() const { return pool_.peak_bytes(); }
  /// Memory for a field, which lasts as long as the allocation.
  std::pair<Array, AllocationPtr> spare(const FieldInfo& info);

  /// A field's cells, in memory that outlasts the run.
  AnyArray keep(Field& field);
  /// Leaves each bound field's value in its View.
  void hand_back();

 private:
  Array array_in(const Allocation& allocation, const FieldInfo& info) const;
  AllocationPtr acquire(std::size_t bytes);
  void require_budget() const;
  void count_kept(const Contract& contract);
  AllocationPtr allocation_for(const Field& field, const FieldInfo& info);
  /// Whether the ranks' Views are other parts of the field than their blocks.
  bool is_cut_otherwise(const Binding& binding, const Grid& grid) const;
  void copy(const Array& from, const Array& to) const;
  void assign(Field& field, const FieldInfo& info, AllocationPtr allocation);
  /// Copies the field's cells there.
  void move(Field& field, const FieldInfo& info, AllocationPtr allocation);

  const Context& context_;
  State& state_;
  Pool pool_;
  std::size_t budget_;
  std::vector<Array> in_, out_;
  std::vector<AllocationPtr> allocations_;
  std::vector<std::optional<Statistics>> statistics_;
};

}  // namespace tessella::detail
