#include "tessella/problem/detail/model/values.hpp"

#include <algorithm>
#include <charconv>

#include "tessella/core/detail/array/whole.hpp"

namespace tessella::detail {
namespace {

/// A plain number, in YAML's spellings too.
std::optional<long double> literal_in(std::string_view word) {
  const long double sign = word.starts_with('-') ? -1 : 1;
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  if (word == ".inf" || word == ".Inf" || word == ".INF") return sign * highest<double>;
  if (word == ".nan" || word == ".NaN" || word == ".NAN") return not_a_number<double>;
  if (word == "True" || word == "TRUE" || word == "False" || word == "FALSE") return word[0] == 'T' ? sign : 0;
  if (word.empty() || (word[0] != '.' && (word[0] < '0' || word[0] > '9'))) return std::nullopt;
  const auto reads = [&](auto& value) {
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    return error == std::errc() && end == word.data() + word.size();
  };
  if (std::uint64_t whole = 0; reads(whole)) return sign * whole;
  if (double real = 0; reads(real)) return sign * real;
  return std::nullopt;
}

/// The text near that position, and a caret under it.
std::string with_caret_at(const std::string& word, std::size_t position) {
  constexpr std::size_t margin = 60;
  const std::size_t at = std::min(position, word.size());
  const std::size_t begin = at - std::min(at, margin);
  std::string shown = word.substr(begin, 2 * margin);
  std::ranges::replace_if(
      shown, [](char c) { return c >= 0 && c < ' '; }, ' ');
  const auto columns = std::count_if(shown.begin(), shown.begin() + static_cast<Index>(at - begin),
                                     [](char c) { return (c & 0xc0) != 0x80; });
  return text("\n    ", shown, "\n    ", std::string(columns, ' '), "^");
}

}  // namespace

int Word::choice(const std::vector<std::string>& words, std::string_view what) const {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) fail("'", word, "' is not ", what, " (", joined(words), ")", suggestion(word, words));
  return static_cast<int>(found - words.begin());
}

bool Word::flag() const {
  const std::string given = lower_case(word);
  if (given == "true" || given == "yes" || given == "on") return true;
  if (given != "false" && given != "no" && given != "off")
    fail("expected true or false, but found '", word.substr(0, 80), "'");
  return false;
}

void Formula::with_caret(const std::function<void()>& work) const {
  try {
    work();
  } catch (const FormulaError& error) {
    constexpr std::size_t most_shown = 4;
    std::vector<std::string> inner;
    std::size_t at = error.position;
    while (at >= Syntax::use_span) {
      const Syntax::Use& use = syntax.uses.at(at / Syntax::use_span - 1);
      inner.insert(inner.begin(), text('\n', use.text->where, ": in the definition of '", use.text->owner, "'",
                                       with_caret_at(use.text->text, at % Syntax::use_span)));
      at = use.position;
    }
    if (inner.size() > most_shown) inner.erase(inner.begin() + 1, inner.end() - (most_shown - 1));
    fail(error.what(), with_caret_at(word, at), joined(inner, ""));
  }
}

std::string Formula::bare_name() const {
  return syntax.expressions.size() == 1 && syntax.root().kind == Expression::Kind::name ? syntax.root().name : "";
}

Formula formula_from(const Word& word) {
  Formula formula{word, {}, literal_in(word.word)};
  if (formula.literal) formula.syntax.expressions.push_back({.value = *formula.literal});
  if (!formula.literal) formula.with_caret([&] { formula.syntax = parse_formula(word.word); });
  return formula;
}

Formula formula_from(const Word& word, const Definitions& definitions, const IndexValues& indices) {
  Formula formula = formula_from(word);
  formula.with_caret([&] { definitions.expand(formula.syntax, indices); });
  if (const Expression& root = formula.syntax.root(); root.kind == Expression::Kind::number)
    formula.literal = root.value;
  return formula;
}

Index whole_from(const Place& place, long double value, Index least, Index most) {
  value = snapped(value);
  if (value != std::floor(value)) place.fail("expected a whole number, but found ", value);
  if (value < least) place.fail("expected a whole number of at least ", least, ", but found ", value);
  if (value > most) place.fail("expected a whole number of at most ", most, ", but found ", value);
  return static_cast<Index>(value);
}

const std::vector<std::string>& element_kinds() {
  static const std::vector<std::string> kinds{"box",        "ball",      "diamond", "rolling_ball",
                                              "paraboloid", "footprint", "heights"};
  return kinds;
}

std::set<std::string> names_in(const Syntax& syntax, int part) {
  std::set<std::string> names;
  const std::vector<bool> inside = part < 0 ? std::vector(syntax.expressions.size(), true) : syntax.parts_of(part);
  for (std::size_t at = 0; at < inside.size(); ++at) {
    if (inside[at] && syntax.expressions[at].kind == Expression::Kind::name) names.insert(syntax.expressions[at].name);
  }
  return names;
}

}  // namespace tessella::detail
