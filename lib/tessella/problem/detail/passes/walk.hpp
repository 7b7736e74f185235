#pragma once

#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// Goes through steps as a run would, but meets each in its loop's first pass, whatever its `every` or `interval`, and
/// never tests an `until`. An evolve shows the time at its end. Validation and tuning are such walks.
class Walk {
 public:
  Walk(const Model& model, State& state) : model_(model), state_(state) {}
  Walk(const Walk&) = delete;
  virtual ~Walk() = default;

  void walk(const Step& step);

 protected:
  virtual void visit(const Step& step) = 0;
  /// After each pass of the innermost loop, while that is open.
  virtual bool goes_on(const Loop& loop) = 0;
  virtual void begin_pass(const Step& /*loop*/) {}
  /// The steps of the open pass.
  virtual void walk_pass(const Step& loop);
  virtual void end_loop(const Loop& /*loop*/) {}
  /// For a loop without passes.
  virtual void skip(const Step& /*loop*/) {}

  /// Of a `times` or an `every`; none if only the run can tell.
  std::optional<Index> count(const Formula& formula, Index least) const;
  std::optional<double> estimate(const Formula& formula) const;

 private:
  void walk_loop(const Step& loop);
  void walk_evolve(const Step& loop);
  /// The longest step that the innermost loop takes in this pass; none if only the run can tell.
  std::optional<double> time_step(const Step& loop, const Clock& clock) const;

  const Model& model_;
  State& state_;
};

}  // namespace tessella::detail
