#pragma once

#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// The place from which a run goes on.
struct Resume {
  struct OpenLoop {
    Index pass;
    double passes;
    std::optional<Index> first;  ///< as in `Loop`; version 1 does not say
    Index row;
    Clock clock{};
  };

  int position = 0;  ///< the last step that is done
  std::vector<OpenLoop> loops{};
  Index outside_row = Passes::none;
  bool is_unfinished = false;  ///< whether that step was stopped half way, and runs again
  std::optional<double> time{};

  /// Whether the run that saved the checkpoint had come to the end of this step, or stopped in it.
  bool was_done(const Step& step) const { return step.number == position || step.end <= position; }
  /// Whether it was the last of those. If so, the state is then as it was saved.
  bool arrives_at(const Step& step, State& state) const;
  /// For the loop that has just been entered. Returns the pass that it was in.
  Index reopen_loop(State& state) const;
};

}  // namespace tessella::detail
