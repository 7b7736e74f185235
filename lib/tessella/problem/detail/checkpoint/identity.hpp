#pragma once

#include "tessella/problem/detail/passes/trace.hpp"
#include "tessella/problem/detail/planning/context.hpp"

namespace tessella::detail {

/// What makes two problems the same one, for a restart. It leaves out what changes only speed or checkpoints.
struct Identity {
  /// A repeat's `times`, where parameters decide it.
  struct Times {
    double times;
    int step, end;  ///< its number among the steps, and the one after its last
    bool has_until;
  };

  std::map<std::string, std::string> values;  ///< by dotted path
  std::map<std::string, Times> times;
};

Identity identity_of(const Context& context, const Trace& trace);

/// For a checkpoint of version 1: `then` with those edits of `now` that a later refusal may have asked for.
Identity with_upgrade_edits(Identity then, const Identity& now);

/// Throws with the first difference, unless `now` can go on after step `position` of `then`.
void require_continuation(const Identity& then, const Identity& now, int position);

}  // namespace tessella::detail
