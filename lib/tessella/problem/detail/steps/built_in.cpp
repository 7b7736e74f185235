#include "tessella/problem/detail/steps/built_in.hpp"

#include "tessella/problem/detail/model/keys.hpp"

namespace tessella::detail {
namespace {

/// They have no plan: the scheduler runs them.
StepKinds loops() {
  using enum KeyType;
  const StepKey body{"steps", "the steps of a pass", true, steps};
  const StepKey may_diverge{"may_diverge", "true lets a scheme be unstable, and fields turn to NaN or infinity", false,
                            flag};
  const StepKey until{"until", "a condition of results that ends the loop; the run fails if it never holds", false,
                      formula};
  return {{"repeat",
           "run steps again and again; 'step' counts the passes from 0",
           {{"times", "the number of passes", true, formula}, body, may_diverge, until},
           nullptr},
          {"evolve",
           "integrate d(field)/dt = rate; 't' is the time",
           {{"rates", "the fields to advance, each with its rate: {field: formula, ...}", true, rates},
            {"dt", "the time step, which may use results; it is shortened to land on 'to' and on each interval", true,
             formula},
            {"to", "the time to end at", true, formula},
            {"from", "the time to begin at; default 0", false, formula},
            {"method", "euler, rk2, rk3 (default) or rk4", false, word},
            {"steps", "what is done after each time step", false, steps},
            may_diverge,
            until},
           nullptr},
          {"for",
           "run steps once for each of some numbers or files",
           {{"each", "the loop variable's name", true, word},
            {"in", "its values", false, numbers},
            {"range", "in place of 'in': [from, to] or [from, to, step], without 'to', as in Python", false, numbers},
            {"files",
             "in place of 'in': a pattern with * or ?, or a list; {f} is then the path, and {f.stem} the bare name",
             false, files},
            body,
            may_diverge},
           nullptr}};
}

}  // namespace

const StepKinds& built_in_steps() {
  static const StepKinds all = [] {
    StepKinds kinds;
#define TESSELLA_CALL(file) file##_steps(),
    for (const StepKinds& some : {TESSELLA_STEP_FILES(TESSELLA_CALL) loops()})
      kinds.insert(kinds.end(), some.begin(), some.end());
    for (StepKind& kind : kinds) {
      kind.on_shares = true;
      add_interval_key(kind);
    }
    return kinds;
  }();
  return all;
}

}  // namespace tessella::detail
