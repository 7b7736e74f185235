#pragma once

#include <map>

#include "tessella/problem/detail/planning/context.hpp"
#include "tessella/problem/detail/planning/contract.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

// A field that turns to NaN or infinity in a loop fails the run, before anything more is written.
namespace tessella::detail {

/// The first pass of a repeat in which each output of an update is not finite. The kernels note it as they store, so it
/// costs no pass over memory.
class FiniteWatch {
 public:
  static constexpr Index never = highest<Index>;

  FiniteWatch(Space space, std::size_t outputs);

  Watch at(Index step) const { return {reinterpret_cast<Index*>(memory_.get()), step}; }
  /// Waits for the kernels, and begins anew.
  const std::vector<Index>& take();

 private:
  Space space_;
  std::size_t outputs_;
  std::vector<Index> first_;  ///< and one for each of the copies, which a blocked kernel watches too
  Buffer memory_;
};

/// Tells gaps that a field holds on purpose from divergence. A loop looks once at each field that comes from outside,
/// and from there on each output may hold what its inputs or its step may. All of this is collective.
class DivergenceCheck {
 public:
  DivergenceCheck(const Context& context, State& state) : context_(context), state_(state) {}

  /// Around each step in a loop. Its kernels get the watch.
  Watch before(const Step& step, const Contract& contract);
  void after(const Step& step, const Contract& contract);
  /// Throws, or warns where the loop may diverge. Looks at the cells of each field that no kernel has watched.
  void verify();

 private:
  struct Watched {
    const Step* step;
    FiniteWatch watch;
    std::vector<int> outputs;
    std::vector<int> fields{};  ///< those since the last `verify`, with -1 for one that may hold gaps
    bool may_diverge = false;
  };

  /// With `needs_finite_cell`, a field without one gives Gaps::any.
  Gaps gaps_in(const Field& field, bool needs_finite_cell) const;
  void note_feedback(const Step& step, const Contract& contract);
  Gaps allowed_for(const Contract& contract, const Contract::Write& write) const;
  Watched& watch_of(const Step& step, const Contract& contract);
  void verify_watched();
  void alarm(const Step& step, Field& field, const std::string& when, bool may_diverge);

  const Context& context_;
  State& state_;
  std::vector<Finiteness> outputs_;
  std::map<int, Watched> watched_;             ///< by the step's number
  std::map<const Step*, std::size_t> places_;  ///< of the steps that make gaps, in the order in which they first ran
  std::map<int, std::size_t> writers_;         ///< each field's last one
  std::set<int> fed_back_;                     ///< the fields that a later pass reads: gaps may not swallow those
  std::set<std::string> reported_;
  Index calls_ = 0;
};

}  // namespace tessella::detail
