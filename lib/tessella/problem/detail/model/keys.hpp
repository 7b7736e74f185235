#pragma once

#include "tessella/problem/step_kind.hpp"

// The keys that a problem file may have, apart from those of its steps.
namespace tessella::detail {

const std::vector<StepKey>& problem_keys();
const std::vector<StepKey>& execution_keys();
const std::vector<StepKey>& grid_keys();
const std::vector<StepKey>& definition_keys();
const std::vector<StepKey>& field_keys();
/// Those of a field that say how to read its file.
const std::vector<StepKey>& file_option_keys();

/// To a kind that has `every`.
void add_interval_key(StepKind& kind);

std::vector<std::string> names_of(const std::vector<StepKey>& keys);
/// Throws, with a suggestion, if there is none of that name.
const StepKind& kind_named(const std::vector<StepKind>& kinds, const std::string& name);

}  // namespace tessella::detail
