#pragma once

#include "tessella/problem/detail/step.hpp"

namespace tessella::detail {

/// A JSON Schema of problem files, for editors. It knows the keys; almost any value may be a formula, so values are
/// left to `tessella check`.
std::string problem_schema(const StepDefinitions& steps);

}  // namespace tessella::detail
