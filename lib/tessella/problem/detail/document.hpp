#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

extern const std::vector<Key> problem_keys, execution_keys, grid_keys;

/// A problem as it was written, with what the host program has added.
struct Document {
  Node root;
  StepDefinitions steps = built_in_steps();
  std::map<std::string, Binding> bindings{};
  std::filesystem::path file{};  ///< empty if it came from none
};

/// Applies the settings, and checks the outermost keys. `file` may be empty.
Document make_document(Node root, const std::filesystem::path& file, const std::vector<std::string>& settings);

/// Throws if the memory is also another field's, and one of them may be written.
void add_binding(Document& document, const std::string& name, Binding binding);

/// Whether a step of that kind stands anywhere in the problem.
bool has_step(const Document& document, const std::string& kind);

void read_parameters(const Document& document, Context& context, State& state);

/// The space that `execution.space` names. Throws if this build or machine lacks it.
Space::Kind chosen_space(const Document& document);
/// The rest of `execution`, and the grid.
void read_execution(const Document& document, Context& context, State& state);

}  // namespace tessella::detail
