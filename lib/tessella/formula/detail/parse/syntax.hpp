#pragma once

#include <memory>
#include <optional>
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
  enum class Kind {
    number,
    name,
    call,
    neighbour,  ///< of its first operand, at the offsets that follow
    operation,
    generator,  ///< its first operand, for each value of `name` from the second up to the third; expansion removes it
    bounded     ///< its operand, with the boundary of the definition `name`
  };

  Kind kind = Kind::number;
  std::size_t position = 0;
  Op op = Op::constant;
  long double value = 0;
  std::string name{};
  std::vector<int> operands{};
  int depth = 1;
};

struct DefinedText;

/// A parsed formula. Operands come before their users, so the root is last.
struct Syntax {
  /// A definition's text, which the expression at `position` has brought in.
  struct Use {
    std::shared_ptr<const DefinedText> text;
    std::size_t position;
  };
  /// Positions in the text of use n count from n + 1 times this.
  static constexpr std::size_t use_span = longest_formula + 1;

  std::vector<Expression> expressions;
  std::vector<Use> uses{};

  const Expression& root() const { return expressions.back(); }
  /// Adds an expression, and returns its number. Throws if it chains too many operations.
  int add(Expression expression);
  /// For each expression up to `part`, whether that is made of it.
  std::vector<bool> parts_of(int part) const;
};

struct DefinedText {
  std::string owner;  ///< the definition's name
  std::string where;  ///< "file:line:column"
  std::string text;
  Syntax syntax;
};

Syntax parse_formula(std::string_view formula);

/// The operation that formulas call by this name.
std::optional<Op> function_named(std::string_view name);

/// Whether a formula can mention this word.
bool is_name(std::string_view word);

/// The one of `known` that `word` is most likely a slip for, as "; did you mean ...?", or nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace tessella::detail
