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
  std::set<std::string> bound{};           ///< the fields that a host program has
  std::map<std::string, Type> supplied{};  ///< those of them that only begin with its cells
};

/// Checks the version and the outermost keys, which needs no kinds of step.
void check_outline(const Node& root);
std::shared_ptr<const Model> parse_model(const ProblemText& problem);

/// What the formulas in a part of the file see.
struct Scope {
  Model& model;
  IndexValues indices{};

  Formula formula(const Word& word) const { return formula_from(word, model.definitions, indices); }
};

// In parse_values.cpp.
KeyValue parse_value(const Node& node, KeyType type, const Scope& scope);
Keys parse_keys(const Node& map, const std::vector<StepKey>& known, std::string_view owner, const Scope& scope);

// In parse_definitions.cpp.
/// A key such as `u`, `f(q)` or `minmod(a, b)`.
struct Signature {
  Word name;
  std::vector<std::string> parameters{};
};
Signature signature_of(const Node& key);
void parse_definitions(const Node& section, Model& model);
/// Once all names are known: parses their boundaries, and finds the mistakes of those that no formula has used.
void finish_definitions(const Node& section, Model& model);
/// Adds the table of the field's components, if it has any.
void define_components(const Node& key, const Node& declaration, Model& model);
/// The names that a key stands for, each with the scope of its value: one, or several for a key such as `f(q)`.
std::vector<std::pair<Word, Scope>> components_of(const Node& key, Model& model);

// In parse_steps.cpp.
void parse_steps(const Node& list, Model& model);

// In spellings.cpp.
/// Fills the model's `spellings` and `checksum`.
void add_spellings(const Node& root, Model& model);

}  // namespace tessella::detail
