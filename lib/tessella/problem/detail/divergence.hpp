#pragma once

#include <map>

#include "tessella/problem/detail/executor.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

// A field that turns to NaN or infinity in a loop fails the run, before anything more is written.
namespace tessella::detail {

/// The first pass of a repeat in which each output of an update is not finite. The kernels note it as they store, so it
/// costs no pass over memory.
class FiniteWatch {
 public:
  static constexpr Index never = highest<Index>;

  FiniteWatch(Space space, std::size_t outputs);

  std::size_t outputs() const { return outputs_; }
  Watch at(std::size_t output, Index step) const { return {reinterpret_cast<Index*>(memory_.get()) + output, step}; }
  /// Waits for the kernels, and begins anew.
  const std::vector<Index>& take();

 private:
  Space space_;
  std::size_t outputs_;
  std::vector<Index> first_;  ///< with room for the copies, which a blocked kernel watches too
  Buffer memory_;
};

/// Tells gaps that a field holds on purpose from divergence. A loop looks once at each field that comes from outside,
/// and from there on each output may hold what its inputs or its step may. All of this is collective.
class DivergenceCheck {
 public:
  DivergenceCheck(Context& context, State& state) : context_(context), state_(state) {}

  /// Around each step in a loop.
  void before(const PlannedStep& planned);
  void after(const Node& step, const PlannedStep& planned);
  /// Throws, or warns where the loop may diverge. Looks at the cells of each field that no kernel has watched.
  void verify();

 private:
  struct Watched {
    std::shared_ptr<FiniteWatch> watch;
    const Node* step;
    std::vector<int> fields;  ///< for each output; -1 once it may hold gaps
    bool may_diverge;
  };

  /// With `needs_finite_cell`, a field without one gives Gaps::any.
  Gaps gaps_in(const Field& field, bool needs_finite_cell) const;
  void note_feedback(const Node& step, const Contract& contract);
  Gaps allowed_for(const Contract& contract, const Contract::Write& write) const;
  Watched& watched_by(const Node& step, const std::shared_ptr<FiniteWatch>& watch, bool may_diverge);
  void verify_watched();
  void alarm(const Node& step, Field& field, const std::string& when, bool may_diverge);

  Context& context_;
  State& state_;
  std::vector<Finiteness> outputs_;
  std::vector<Watched> watched_;
  std::map<const Node*, std::size_t> places_;  ///< of the steps that make gaps, in the order in which they first ran
  std::map<int, std::size_t> writers_;         ///< each field's last one
  std::set<int> fed_back_;                     ///< the fields that a later pass reads: gaps may not swallow those
  std::set<std::string> reported_;
  Index calls_ = 0;
};

}  // namespace tessella::detail
