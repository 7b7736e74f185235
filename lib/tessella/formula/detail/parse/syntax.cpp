#include "tessella/formula/detail/parse/syntax.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <utility>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Kind = Expression::Kind;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
/// Bytes above 127 count as letters, so that names may be Greek.
bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) > 127;
}
bool is_word_part(char c) { return is_letter(c) || is_digit(c); }
bool is_keyword(std::string_view word) { return word == "and" || word == "or" || word == "not"; }

/// Recursive descent, with Python's precedence.
class Parser {
 public:
  explicit Parser(std::string_view formula) : text_(formula) {}

  Syntax parse() && {
    if (text_.size() > longest_formula) mistake(text("a formula has at most ", longest_formula, " characters"), 0);
    if (peek() == '\0' && at_ == text_.size()) mistake("the formula is empty", 0);
    disjunction();
    if (peek(); at_ < text_.size()) unexpected("an operator");
    return std::move(syntax_);
  }

 private:
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : depth_(parser.nesting_) {
      if (++depth_ > deepest_nesting)
        mistake(text("the formula is nested more than ", deepest_nesting, " deep"), parser.at_);
    }
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  [[noreturn]] static void mistake(const std::string& message, std::size_t at) { throw FormulaError(message, at); }

  [[noreturn]] void unexpected(const std::string& wanted) {
    const char c = peek();
    if (at_ == text_.size()) mistake("the formula ends where " + wanted + " should follow", at_);
    const std::string found = is_word_part(c) ? std::string(word()) : std::string(1, c);
    std::string mend;
    if (c == '=') mend = "; to compare, write ==";
    if (c == '&' || c == '|' || c == '!' || c == '~') mend = "; write and, or, not";
    mistake(text("expected ", wanted, ", but found '", found, "'", mend), at_);
  }

  char peek() {
    while (at_ < text_.size() && (text_[at_] == ' ' || (text_[at_] >= '\t' && text_[at_] <= '\r'))) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }
  std::string_view word() {
    peek();
    std::size_t end = at_;
    while (end < text_.size() && is_word_part(text_[end])) ++end;
    return text_.substr(at_, end - at_);
  }
  bool take(std::string_view token) {
    peek();
    if (is_letter(token[0]) ? word() != token : !text_.substr(at_).starts_with(token)) return false;
    token_at_ = at_;
    at_ += token.size();
    return true;
  }

  int add(Expression expression) { return syntax_.add(std::move(expression)); }
  int operation(Op op, std::size_t at, std::vector<int> operands) {
    return add({.kind = Kind::operation, .position = at, .op = op, .operands = std::move(operands)});
  }

  /// Operators of one precedence that bind to the left.
  int chain(int (Parser::*operand)(), std::initializer_list<std::pair<std::string_view, Op>> operators) {
    int left = (this->*operand)();
    while (true) {
      const auto* found =
          std::find_if(operators.begin(), operators.end(), [&](const auto& entry) { return take(entry.first); });
      if (found == operators.end()) return left;
      const std::size_t at = token_at_;
      left = operation(found->second, at, {left, (this->*operand)()});
    }
  }

  int disjunction() {
    const Nesting nesting(*this);
    return chain(&Parser::conjunction, {{"or", Op::either}});
  }
  int conjunction() { return chain(&Parser::inversion, {{"and", Op::both}}); }
  int inversion() {
    if (!take("not")) return comparison();
    const Nesting nesting(*this);
    const std::size_t at = token_at_;
    return operation(Op::invert, at, {inversion()});
  }

  int comparison() {
    struct Comparer {
      std::string_view token;
      Op op;
      bool swaps;
    };
    static constexpr Comparer comparers[] = {{"<=", Op::less_equal, false}, {">=", Op::less_equal, true},
                                             {"==", Op::equal, false},      {"!=", Op::unequal, false},
                                             {"<", Op::less, false},        {">", Op::less, true}};
    int left = sum();
    std::optional<int> all;
    while (true) {
      const auto* found =
          std::find_if(std::begin(comparers), std::end(comparers), [&](const Comparer& c) { return take(c.token); });
      if (found == std::end(comparers)) return all.value_or(left);
      const std::size_t at = token_at_;
      const int right = sum();
      const int test = operation(found->op, at, found->swaps ? std::vector{right, left} : std::vector{left, right});
      all = all ? operation(Op::both, at, {*all, test}) : test;
      left = right;
    }
  }

  int sum() { return chain(&Parser::product, {{"+", Op::add}, {"-", Op::subtract}}); }
  int product() { return chain(&Parser::sign, {{"*", Op::multiply}, {"/", Op::divide}, {"%", Op::modulo}}); }
  int sign() {
    const bool negates = take("-");
    if (!negates && !take("+")) return power();
    const Nesting nesting(*this);
    const std::size_t at = token_at_;
    return negates ? operation(Op::negate, at, {sign()}) : sign();
  }
  int power() {
    const int base = neighbour();
    if (!take("^") && !take("**")) return base;
    const Nesting nesting(*this);
    const std::size_t at = token_at_;
    return operation(Op::power, at, {base, sign()});
  }

  std::vector<int> list(std::string_view close) {
    std::vector<int> items;
    if (take(close)) return items;
    do {
      items.push_back(disjunction());
      if (close == ")" && take("for")) items.back() = generator(items.back());
    } while (take(","));
    if (!take(close)) unexpected(text("',' or '", close, "'"));
    return items;
  }

  /// What follows `for` in sum(f(q) for q in range(19)).
  int generator(int term) {
    const std::size_t at = token_at_;
    const std::string index(word());
    if (!is_name(index) || !take(index) || !take("in") || !take("range") || !take("("))
      unexpected("a loop such as 'for q in range(9)'");
    const Nesting nesting(*this);
    std::vector<int> bounds = list(")");
    if (bounds.empty() || bounds.size() > 2) mistake("write range(count) or range(from, to)", at);
    const int from = bounds.size() == 2 ? bounds[0] : add({.position = at});
    return add({.kind = Kind::generator, .position = at, .name = index, .operands = {term, from, bounds.back()}});
  }

  int number() {
    const std::size_t at = at_;
    const char* end = text_.data() + text_.size();
    double real = 0;
    std::uint64_t whole = 0;
    const auto [real_end, real_error] = std::from_chars(text_.data() + at, end, real);
    const auto [whole_end, whole_error] = std::from_chars(text_.data() + at, end, whole);
    if (real_error == std::errc::invalid_argument) unexpected("a number, a name or '('");
    if (real_error != std::errc()) mistake("this number is beyond the range of float64", at);
    at_ = real_end - text_.data();
    const bool exact = whole_error == std::errc() && whole_end == real_end;
    return add({.position = at, .value = exact ? static_cast<long double>(whole) : real});
  }

  int neighbour() {
    int base = atom();
    while (take("[")) {
      const Expression& last = syntax_.expressions[base];
      const std::size_t at = last.kind == Kind::name ? last.position : token_at_;
      std::vector<int> operands = list("]");
      operands.insert(operands.begin(), base);
      base = add({.kind = Kind::neighbour, .position = at, .operands = std::move(operands)});
    }
    return base;
  }

  int atom() {
    if (take("(")) {
      const int inner = disjunction();
      if (!take(")")) unexpected("')'");
      return inner;
    }
    if (is_digit(peek()) || peek() == '.') return number();
    if (!is_name(word())) unexpected("a number, a name or '('");
    Expression expression{.kind = Kind::name, .position = at_, .name = std::string(word())};
    at_ += expression.name.size();
    if (at_ + 1 < text_.size() && text_[at_] == '.' && is_letter(text_[at_ + 1])) {  // a table's column
      ++at_;
      expression.name += text('.', word());
      at_ = expression.position + expression.name.size();
    }
    if (take("(")) {
      expression.kind = Kind::call;
      expression.operands = list(")");
    }
    return add(std::move(expression));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t token_at_ = 0;
  int nesting_ = 0;
  Syntax syntax_;
};

/// Counts insertions, deletions, changes and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before_last(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before_last = std::exchange(last, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

int Syntax::add(Expression expression) {
  for (const int operand : expression.operands)
    expression.depth = std::max(expression.depth, expressions[operand].depth + 1);
  if (expression.depth > deepest_formula)
    throw FormulaError(text("the formula chains more than ", deepest_formula, " operations"), expression.position);
  expressions.push_back(std::move(expression));
  return static_cast<int>(expressions.size()) - 1;
}

std::vector<bool> Syntax::parts_of(int part) const {
  std::vector<bool> inside(part + 1);
  inside[part] = true;
  for (int at = part; at >= 0; --at) {
    for (const int operand : expressions[at].operands) inside[operand] = inside[operand] || inside[at];
  }
  return inside;
}

Syntax parse_formula(std::string_view formula) { return Parser(formula).parse(); }

std::optional<Op> function_named(std::string_view name) {
  const std::string word = name.starts_with("arc") ? text('a', name.substr(3)) : std::string(name);
  const auto* info = std::ranges::find(op_infos, word, &OpInfo::function);
  return info != std::end(op_infos) ? std::optional(static_cast<Op>(info - std::begin(op_infos))) : std::nullopt;
}

bool is_name(std::string_view word) {
  return !word.empty() && is_letter(word[0]) && std::all_of(word.begin(), word.end(), is_word_part) &&
         !is_keyword(word);
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  std::size_t best = std::min<std::size_t>(3, (word.size() + 2) / 3 + (word.size() > 1 ? 1 : 0));
  const std::string* nearest = nullptr;
  for (const std::string& candidate : known) {
    if (word.size() > 64 || candidate.size() > 64) continue;
    const std::size_t distance = edit_distance(lower_case(std::string(word)), lower_case(candidate));
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? "; did you mean '" + *nearest + "'?" : "";
}

}  // namespace tessella::detail
