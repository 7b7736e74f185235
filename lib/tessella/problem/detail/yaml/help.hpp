#pragma once

#include "tessella/problem/step_kind.hpp"

// What a problem file may hold, for people and for editors.
namespace tessella::detail {

/// A line for each kind; or the keys of one, or of "fields".
std::string help_text(const std::vector<StepKind>& kinds, const std::string& subject);

/// A JSON Schema. It knows the keys; almost any value may be a formula, so values are left to `tessella check`.
std::string problem_schema(const std::vector<StepKind>& kinds);

}  // namespace tessella::detail
