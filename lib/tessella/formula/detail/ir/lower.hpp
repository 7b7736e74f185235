#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tessella/formula/detail/ir/graph.hpp"
#include "tessella/formula/detail/ir/grid.hpp"
#include "tessella/formula/detail/parse/syntax.hpp"

// From syntax to the graph: names, functions and derivatives get their meanings.
namespace tessella::detail {

struct Symbol {
  enum class Kind { constant, scalar, field };

  Kind kind = Kind::constant;
  double value = 0;
  int number = 0;  ///< of the scalar, or of the field among the formula's inputs
  Type type = Type::float64;
  FaceRules rules{};
};

/// The user's names. Each function may throw an Error, which is then placed at the name.
class Names {
 public:
  virtual ~Names() = default;
  virtual std::optional<Symbol> find(const std::string& name) = 0;
  /// A scalar's value, where it decides a reach.
  virtual double fixed_value(int scalar) = 0;
  /// For suggestions.
  virtual std::vector<std::string> all() const = 0;
  virtual std::vector<std::string> functions() const { return {}; }
  /// The boundary of a definition that has one.
  virtual AxisRules boundary_of(const std::string& /*definition*/) { return {}; }
  /// That of the formula's value, for what reads no field.
  virtual FaceRules own_boundary() const { return {}; }
};

/// The message for a name without a value. `all` may hold names that later steps make.
std::string not_found(const std::string& kind, const std::string& name, const std::vector<std::string>& all);

/// Returns the root. A grid of rank 0 stands for none. Parts that read fields are computed in float64 if `wide`.
int lower(const Syntax& syntax, Names& names, const Grid& grid, bool wide, Graph& graph);

/// Whether it is pi, inf or the like.
bool is_constant_name(const std::string& word);
/// Whether it is x, ix, hx, nx or the like.
bool is_grid_name(const std::string& word);

bool is_condition(const Syntax& syntax);

}  // namespace tessella::detail
