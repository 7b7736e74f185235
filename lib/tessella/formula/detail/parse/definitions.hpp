#pragma once

#include <map>

#include "tessella/core/box.hpp"
#include "tessella/formula/detail/parse/syntax.hpp"

// Names that stand for formulas. Expansion puts those in their place, so that no later stage knows of them. Equal parts
// become one expression, so a formula grows with its distinct parts and not with its text.
namespace tessella::detail {

/// A named formula, a function, or a table of formulas that is called with whole numbers.
struct Definition {
  std::string name;
  std::string where;  ///< "file:line:column"
  std::vector<std::string> parameters{};
  std::vector<Index> shape{};                               ///< of a table
  std::vector<std::shared_ptr<const DefinedText>> texts{};  ///< one, or a table's in row-major order
  bool has_boundary = false;
  bool is_field = false;  ///< whether it is the table of a field's components
  int number = 0;         ///< it may use those with a lower one

  std::size_t arguments() const { return parameters.size() + shape.size(); }
  /// "a function", "a table", ...
  std::string kind() const;
};

/// Names that stand for whole numbers in one formula, as `q` does in that of `f(q)`.
using IndexValues = std::vector<std::pair<std::string, Index>>;

class Definitions {
 public:
  /// Throws if the name is taken.
  void add(Definition definition);
  /// Lets a parameter, whose formula is expanded, serve in the index of a table.
  void add_parameter(const std::string& name, const Syntax& syntax);
  /// Null if there is none of that name.
  const Definition* find(const std::string& name) const;
  const std::map<std::string, Definition>& all() const { return by_name_; }

  /// Leaves no definition and no generator in the formula. If it throws, `syntax.uses` explains the error's position.
  void expand(Syntax& syntax, const IndexValues& indices = {}) const;
  /// Throws a FormulaError if this text of the definition misuses another. Expansion finds only those that it reaches.
  void check(const Definition& definition, const DefinedText& text) const;
  /// Of an expanded formula of numbers and parameters.
  std::optional<double> value_of(const Syntax& syntax) const;
  /// The same for one of its expressions, given the values of those before it.
  std::optional<double> value_of(const Expression& part, const std::vector<std::optional<double>>& earlier) const;
  /// Until then, all formulas share one limit on the work of expansion. Afterwards each has its own, and nothing
  /// changes.
  void end_parsing() { is_parsed_ = true; }

 private:
  std::map<std::string, Definition> by_name_;
  std::map<std::string, double> parameters_;
  bool is_parsed_ = false;
  mutable std::size_t work_ = 0;
};

}  // namespace tessella::detail
