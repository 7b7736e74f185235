#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tessella/core/error.hpp"
#include "tessella/formula/detail/ir/ops.hpp"

namespace tessella::detail {

inline constexpr std::size_t longest_formula = 65536;
inline constexpr int deepest_nesting = 100;
/// The operations on a path from a formula's root to a leaf: a sum has one for each term.
inline constexpr int deepest_formula = 2000;

/// A mistake at a place in a formula's text.
class FormulaError : public Error {
 public:
  FormulaError(const std::string& message, std::size_t at) : Error(message), position(at) {}
  std::size_t position;
};

struct Expression {
  enum class Kind { number, name, call, neighbour, operation };

  Kind kind = Kind::number;
  std::size_t position = 0;
  Op op = Op::constant;
  long double value = 0;
  std::string name{};
  std::vector<int> operands{};
  int depth = 1;
};

/// A parsed formula. Operands come before their users, so the root is last.
struct Syntax {
  std::vector<Expression> expressions;

  const Expression& root() const { return expressions.back(); }
};

Syntax parse_formula(std::string_view formula);

/// Whether a formula can mention this word.
bool is_name(std::string_view word);

/// The one of `known` that `word` is most likely a slip for, as "; did you mean ...?", or nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace tessella::detail
