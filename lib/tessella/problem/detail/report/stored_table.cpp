#include "tessella/problem/detail/report/stored_table.hpp"

#include <algorithm>
#include <cstring>

namespace tessella::detail {
namespace {

constexpr std::size_t name_bytes = 16;

}  // namespace

std::vector<std::uint64_t> StoredTable::words_of(const RegionTable& table) {
  std::vector<std::uint64_t> words{table.columns().size(), table.rows()};
  words.reserve(2 + table.columns().size() * (3 + table.rows()));
  for (const RegionTable::Column& column : table.columns()) {
    words.insert(words.end(), {static_cast<std::uint64_t>(column.type), 0, 0});
    column.name.copy(reinterpret_cast<char*>(&words[words.size() - 2]), name_bytes);
  }
  for (const RegionTable::Column& column : table.columns())
    words.insert(words.end(), column.bits.begin(), column.bits.end());
  return words;
}

std::string StoredTable::name(std::size_t column) const {
  const auto* const letters = reinterpret_cast<const char*>(&words[3 + 3 * column]);
  return {letters, strnlen(letters, name_bytes)};
}

RegionTable StoredTable::header() const {
  std::vector<RegionTable::Column> all(columns());
  for (std::size_t column = 0; column < all.size(); ++column) all[column] = {name(column), type(column)};
  return RegionTable(std::move(all));
}

RegionTable StoredTable::copy(const std::vector<std::string>& names) const {
  std::vector<RegionTable::Column> wanted;
  for (std::size_t column = 0; column < columns(); ++column) {
    if (std::ranges::count(names, name(column)) > 0)
      wanted.push_back({name(column), type(column), {bits(column).begin(), bits(column).end()}});
  }
  return RegionTable(std::move(wanted));
}

bool StoredTable::is_sound() const {
  if (words.size() < 2 || columns() == 0 || rows() > words.size()) return false;
  if (Int128{columns()} * (3 + rows()) + 2 != words.size()) return false;
  for (std::size_t column = 0; column < columns(); ++column) {
    const bool is_plain = name(column).find_first_not_of("abcdefghijklmnopqrstuvwxyz_123") == std::string::npos;
    if (!is_plain || type(column) < Type::int64 || type(column) == Type::float32 || type(column) > Type::float64)
      return false;
  }
  return true;
}

}  // namespace tessella::detail
