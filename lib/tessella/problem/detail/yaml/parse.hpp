#pragma once

#include "tessella/problem/detail/model/model.hpp"
#include "tessella/problem/detail/yaml/node.hpp"

// From the YAML tree to the model.
namespace tessella::detail {

/// All that a model is parsed from.
struct ProblemText {
  Node root;
  std::filesystem::path file{};
  std::vector<StepKind> kinds{};
  std::set<std::string> bound{};  ///< the fields that a host program has
};

/// Checks the version and the outermost keys, which needs no kinds of step.
void check_outline(const Node& root);
std::shared_ptr<const Model> parse_model(const ProblemText& problem);

KeyValue parse_value(const Node& node, KeyType type);
/// Fills the model's `spellings` and `checksum`.
void add_spellings(const Node& root, Model& model);

}  // namespace tessella::detail
