#pragma once

#include "tessella/problem/detail/document.hpp"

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

/// `state` has the parameters.
Identity identity_of(const Document& document, const Context& context, const State& state);

/// For a checkpoint of version 1: `then` with the keys that `now` has added to say how a file is read.
Identity with_reading_keys(Identity then, const Identity& now);

/// Throws with the first difference, unless `now` can go on after step `position` of `then`.
void require_continuation(const Identity& then, const Identity& now, int position);

}  // namespace tessella::detail
