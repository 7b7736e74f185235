#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tessella/formula/detail/ir/graph.hpp"
#include "tessella/formula/detail/parse/syntax.hpp"
#include "tessella/io/detail/calibration.hpp"

// From syntax to the graph: names, functions and derivatives get their meanings.
namespace tessella::detail {

/// Where a field's cells are, on three padded axes.
struct Grid : Calibration {
  Grid() = default;
  Grid(int given_rank, const Index3& given_shape, Calibration calibration = {})
      : Calibration(std::move(calibration)), rank(given_rank), shape(given_shape) {}

  int rank = 0;
  Index3 shape{1, 1, 1};

  /// Throws if the spacing is unknown on an axis that is longer than 1.
  void require_lengths(const std::string& user) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (shape[axis] > 1) require_spacing(axis, rank, user);
    }
  }
  Box3 box() const { return {{}, shape}; }
  friend bool operator==(const Grid&, const Grid&) = default;
};

struct Symbol {
  enum class Kind { constant, scalar, field };

  Kind kind = Kind::constant;
  double value = 0;
  int number = 0;  ///< of the scalar, or of the field among the formula's inputs
  Type type = Type::float64;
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
};

/// The message for a name without a value. `all` may hold names that later steps make.
std::string not_found(const std::string& kind, const std::string& name, const std::vector<std::string>& all);

/// Returns the root. A grid of rank 0 stands for none. Parts that read fields are computed in float64 if `wide`.
int lower(const Syntax& syntax, Names& names, const Grid& grid, bool wide, Graph& graph);

bool is_condition(const Syntax& syntax);

}  // namespace tessella::detail
