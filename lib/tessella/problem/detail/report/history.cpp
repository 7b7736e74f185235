#include "tessella/problem/detail/report/history.hpp"

#include <algorithm>
#include <bit>

namespace tessella::detail {
namespace {

constexpr std::uint64_t most_names = 1 << 20;
enum Kind : std::uint64_t { real, whole, histogram, table };

std::span<const std::uint64_t> edges_at(const Words& tables, std::uint64_t place) {
  return std::span(tables).subspan(place + 1, tables[place] + 1);
}

}  // namespace

double Histogram::edge(std::size_t number) const { return std::bit_cast<double>(edge_bits[number]); }

Value Value::of_bits(Type type, std::uint64_t bits) {
  if (type == Type::float64) return {std::bit_cast<double>(bits)};
  return of_whole(type == Type::int64 ? Int128{static_cast<std::int64_t>(bits)} : Int128{bits});
}

Index Passes::add(Index outer, const std::string& variable, double value) {
  const std::size_t name = std::find(names.begin(), names.end(), variable) - names.begin();
  if (name == names.size()) names.push_back(variable);
  words.insert(words.end(), {(outer + 1) * most_names + name, std::bit_cast<std::uint64_t>(value)});
  return size() - 1;
}

std::vector<std::pair<std::string_view, double>> Passes::variables(Index pass) const {
  std::vector<std::pair<std::string_view, double>> found;
  for (; pass != none; pass = static_cast<Index>(words[2 * pass] / most_names) - 1) {
    if (const std::string& name = names[words[2 * pass] % most_names]; !name.empty())
      found.emplace(found.begin(), name, std::bit_cast<double>(words[2 * pass + 1]));
  }
  return found;
}

bool Passes::is_sound(std::size_t files) const {
  for (std::size_t pass = 0; pass < words.size() / 2; ++pass) {
    if (words[2 * pass] / most_names > pass || words[2 * pass] % most_names >= names.size()) return false;
    const auto value = std::bit_cast<double>(words[2 * pass + 1]);
    if (is_file_variable(names[words[2 * pass] % most_names]) && !(value >= 0 && value < static_cast<double>(files)))
      return false;
  }
  return words.size() % 2 == 0;
}

void History::add(const Value& value, Index pass) {
  if (!from_loop()) *this = {};
  const auto head = static_cast<std::uint64_t>(pass + 1) * 4;
  if (value.whole) {
    records.insert(records.end(), {head + whole, static_cast<std::uint64_t>(*value.whole),
                                   static_cast<std::uint64_t>(*value.whole >> 64)});
  } else if (value.table) {
    records.insert(records.end(), {head + table, tables.size(), value.table->words.size()});
    tables.insert(tables.end(), value.table->words.begin(), value.table->words.end());
  } else if (!value.histogram) {
    records.insert(records.end(), {head + real, std::bit_cast<std::uint64_t>(value.number), 0});
  } else {
    const Histogram& given = *value.histogram;
    std::uint64_t edges = tables.empty() ? 0 : records[records.size() - 2];
    if (tables.empty()) tables.reserve(2 * given.counts.size() + 5);
    if (tables.empty() || !std::ranges::equal(edges_at(tables, edges), given.edge_bits)) {
      edges = tables.size();
      tables.push_back(given.counts.size());
      tables.insert(tables.end(), given.edge_bits.begin(), given.edge_bits.end());
    }
    records.insert(records.end(), {head + histogram, edges, tables.size()});
    tables.insert(tables.end(), given.counts.begin(), given.counts.end());
    tables.insert(tables.end(), {given.below, given.above, given.nan});
  }
}

Value History::value(std::size_t number) const {
  const std::uint64_t* record = &records[3 * number];
  if (record[0] % 4 == real) return {std::bit_cast<double>(record[1])};
  if (record[0] % 4 == whole) return Value::of_whole(Int128{static_cast<std::int64_t>(record[2])} << 64 | record[1]);
  if (record[0] % 4 == table) return {.table = StoredTable(std::span(tables).subspan(record[1], record[2]))};
  const auto counts = std::span(tables).subspan(record[2], tables[record[1]]);
  const std::uint64_t* outside = counts.data() + counts.size();
  return {0, {}, Histogram{edges_at(tables, record[1]), counts, outside[0], outside[1], outside[2]}};
}

bool History::holds_tables() const { return !empty() && records[0] % 4 == table; }

void History::replace_tables(Words words) {
  tables = std::move(words);
  for (std::size_t number = 0; number < size(); ++number)
    std::tie(records[3 * number + 1], records[3 * number + 2]) = std::pair(0, tables.size());
}

bool History::is_sound(const Passes& passes) const {
  for (std::size_t number = 0; number < size(); ++number) {
    const std::uint64_t* record = &records[3 * number];
    const bool has_table = record[0] % 4 >= histogram;
    if (pass(number) >= passes.size() || has_table == tables.empty()) return false;
    if ((record[0] % 4 == table) != holds_tables()) return false;
    if (holds_tables()) {
      if (record[1] > tables.size() || record[2] > tables.size() - record[1]) return false;
      const StoredTable stored{std::span(tables).subspan(record[1], record[2])};
      if (!stored.is_sound() ||
          stored.header().names() != StoredTable(std::span(tables).subspan(records[1], records[2])).header().names())
        return false;
    } else if (has_table && (std::max(record[1], record[2]) >= tables.size() || tables[record[1]] >= tables.size() ||
                             std::max(record[1] + 2, record[2] + 3) + tables[record[1]] > tables.size())) {
      return false;
    }
  }
  return !empty() && records.size() % 3 == 0;
}

}  // namespace tessella::detail
