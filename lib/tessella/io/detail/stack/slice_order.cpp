#include "tessella/io/detail/stack/slice_order.hpp"

#include <algorithm>
#include <cmath>
#include <regex>
#include <set>

#include "tessella/core/detail/array/type.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr const char* way_out = "; choose with a pattern, or list the slices in order, as in 'file: [a.tif, b.tif]'";

/// A file's name as its numbers, and the text around them.
struct Name {
  struct Number {
    long double size;
    bool dash;      ///< whether one stands before it
    bool detached;  ///< whether that dash follows no word, and so joins none
    bool padded;    ///< whether it begins with 0

    friend bool operator==(const Number&, const Number&) = default;
  };

  Path path;
  std::string pattern;
  std::vector<Number> numbers;

  Name(Path file, bool decimals) : path(std::move(file)) {
    const std::string stem = lower_case(path.stem().string());
    const auto digits_end = [&](std::size_t from) {
      return std::min(stem.find_first_not_of(digits, from), stem.size());
    };
    for (std::size_t at = 0; at < stem.size();) {
      std::size_t end = digits_end(at);
      if (end == at) {
        pattern += stem[at++];
        continue;
      }
      if (decimals && stem[end] == '.' && digits_end(end + 1) > end + 1) end = digits_end(end + 1);
      const bool dash = pattern.ends_with('-');
      if (dash) pattern.pop_back();
      const bool detached = pattern.empty() || std::string_view("_ =-").find(pattern.back()) != std::string_view::npos;
      numbers.push_back({cell_in(stem.substr(at, end - at)).value_or(0), dash, detached, stem[at] == '0'});
      pattern += '/';
      at = end;
    }
  }
  std::string quoted() const { return in_quotes(path.filename().string()); }
};

/// Sorts by one of the numbers. Returns why that gives no stack, or nothing.
std::string sort_by(std::vector<Name>& names, std::size_t place) {
  const bool all_dashed =
      std::all_of(names.begin(), names.end(), [&](const Name& name) { return name.numbers[place].dash; });
  const auto is_fraction = [&](const Name& name) { return std::fmod(name.numbers[place].size, 1) != 0; };
  const auto is_padded = [&](const Name& name) { return name.numbers[place].padded; };
  const bool all_detached = all_dashed && names[0].numbers[place].detached;
  const bool all_negative = all_detached && std::ranges::any_of(names, is_fraction);
  if (all_detached && !all_negative && std::ranges::none_of(names, is_padded))
    return text("has a dash before each number, as in ", names[0].quoted(), ", which may be a minus sign or not");
  const auto value = [&](const Name& name) {
    const Name::Number& number = name.numbers[place];
    return number.dash && (!all_dashed || all_negative) ? -number.size : number.size;
  };
  std::stable_sort(names.begin(), names.end(), [&](const Name& a, const Name& b) { return value(a) < value(b); });
  long double least = highest<long double>;
  bool whole = value(names[0]) == std::floor(value(names[0]));
  for (std::size_t i = 1; i < names.size(); ++i) {
    const long double step = value(names[i]) - value(names[i - 1]);
    if (step == 0)
      return text("has two slices of one number, as channels would be: ", names[i - 1].quoted(), " and ",
                  names[i].quoted());
    least = std::min(least, step);
    whole &= step == std::floor(step);
  }
  // Whole numbers count the slices, and others are their positions.
  for (std::size_t i = 1; whole && i < names.size(); ++i) {
    if (value(names[i]) - value(names[i - 1]) > least)
      return text("has a slice missing between ", names[i - 1].quoted(), " and ", names[i].quoted());
  }
  return {};
}

/// Likewise, by the first number that serves.
std::string sort_names(std::vector<Name>& names) {
  for (const Name& name : names) {
    if (name.pattern != names[0].pattern)
      return text("has names of two kinds, ", names[0].quoted(), " and ", name.quoted());
  }
  std::string complaint;
  for (std::size_t place = 0; place < names[0].numbers.size(); ++place) {
    const auto differs = [&](const Name& name) { return name.numbers[place] != names[0].numbers[place]; };
    if (std::none_of(names.begin(), names.end(), differs)) continue;
    const std::string found = sort_by(names, place);
    if (found.empty()) return {};
    if (complaint.empty()) complaint = found;
  }
  return complaint.empty() ? text("has ", names[0].quoted(), " and ", names[1].quoted(), ", which have one number")
                           : complaint;
}

std::vector<Name> names_of(const std::vector<Path>& slices, bool decimals) {
  std::vector<Name> names;
  names.reserve(slices.size());
  for (const Path& slice : slices) names.emplace_back(slice, decimals);
  return names;
}

/// Whether, read without decimals, the names count in one place alone: with a padded number, or by about 1.
bool counts_after_point(const std::vector<Name>& names) {
  std::set<std::size_t> places;
  std::set<long double> counts;
  bool padded = true;
  bool hundredths = false;
  for (const Name& name : names) {
    const auto is_negative = [](const Name::Number& number) { return number.dash && number.detached; };
    if (name.pattern != names[0].pattern || std::ranges::any_of(name.numbers, is_negative)) return false;
    const std::string stem = name.path.stem().string();
    padded &= stem.size() == names[0].path.stem().native().size();
    hundredths |= stem.find(".0") < stem.size() - 2;
    for (std::size_t place = 0; place < name.numbers.size(); ++place) {
      if (name.numbers[place] == names[0].numbers[place]) continue;
      places.insert(place);
      counts.insert({name.numbers[place].size, names[0].numbers[place].size});
    }
  }
  const bool dense = !counts.empty() && *counts.rbegin() - *counts.begin() < 2 * static_cast<long double>(names.size());
  return places.size() == 1 && counts.size() == names.size() && (padded || (dense && !hundredths));
}

/// Whether the names are the same up to a date, and have one each. Alphabetical order is then that of time.
bool are_dated(const std::vector<Path>& slices) {
  static const std::regex dated(
      R"(((?:.*\D)?)((?:19|20)\d\d([-_]?)(?:0[1-9]|1[0-2])\3(?:0[1-9]|[12]\d|3[01]))(?:\D.*)?)");
  std::set<std::string> beginnings, dates;
  for (const Path& slice : slices) {
    const std::string stem = slice.stem().string();
    std::smatch parts;
    if (!std::regex_match(stem, parts, dated)) return false;
    beginnings.insert(parts[1]);
    dates.insert(parts[2]);
  }
  return beginnings.size() == 1 && dates.size() == slices.size();
}

}  // namespace

std::vector<Path> in_slice_order(std::vector<Path> slices) {
  const auto key = [](const Path& slice) { return std::pair(lower_case(slice.filename().string()), slice); };
  std::sort(slices.begin(), slices.end(), [&](const Path& a, const Path& b) { return key(a) < key(b); });
  const auto has_digit = [](const Path& slice) {
    return slice.stem().string().find_first_of(digits) != std::string::npos;
  };
  if (slices.size() < 2 || std::none_of(slices.begin(), slices.end(), has_digit) || are_dated(slices)) return slices;

  // A point is a decimal one, unless the digits after it are all that counts, as in scan1.9 and scan1.10.
  std::vector<Name> names = names_of(slices, false);
  if (!counts_after_point(names)) names = names_of(slices, true);
  if (const std::string complaint = sort_names(names); !complaint.empty()) fail(complaint, way_out);
  std::transform(names.begin(), names.end(), slices.begin(), [](const Name& name) { return name.path; });
  return slices;
}

}  // namespace tessella::detail
