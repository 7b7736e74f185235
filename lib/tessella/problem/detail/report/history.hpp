#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/core/detail/array/type.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/problem/detail/report/stored_table.hpp"

// The values that results have had, and the passes that made them. A run may make millions, so they are kept as 64-bit
// words that are only added to. A checkpoint holds the same words.
namespace tessella::detail {

using Words = std::vector<std::uint64_t>;

/// A view of words that others own.
struct Histogram {
  std::span<const std::uint64_t> edge_bits;
  std::span<const std::uint64_t> counts;
  std::uint64_t below = 0, above = 0, nan = 0;

  double edge(std::size_t number) const;
  bool has_outliers() const { return below + above + nan > 0; }
};

struct Value {
  double number = 0;
  std::optional<Int128> whole{};  ///< the exact value of an integer
  std::optional<Histogram> histogram{};
  std::optional<StoredTable> table{};

  static Value of_whole(Int128 value) { return {static_cast<double>(value), value}; }
  /// Of a table's column.
  static Value of_bits(Type type, std::uint64_t bits);
  std::string text() const { return whole ? whole_text(*whole) : number_text(number); }
};

/// The passes of loops, numbered in the order in which they were first needed.
class Passes {
 public:
  static constexpr Index none = -1;

  /// The name of a variable whose values are the numbers of files.
  static std::string file_variable(const std::string& name) { return "{" + name + "}"; }
  static bool is_file_variable(std::string_view name) { return name.starts_with('{'); }

  /// A pass inside `outer`. An empty name stands for steps outside all loops.
  Index add(Index outer, const std::string& variable, double value);
  Index size() const { return std::ssize(words) / 2; }
  /// Those of the loops around it too, the outermost first.
  std::vector<std::pair<std::string_view, double>> variables(Index pass) const;
  /// For words from a checkpoint that has met so many files.
  bool is_sound(std::size_t files) const;

  std::vector<std::string> names;
  /// Two for a pass: (outer + 1) × 2^20 + the name's place, and the value's bits.
  Words words;
};

class History {
 public:
  void add(const Value& value, Index pass);
  std::size_t size() const { return records.size() / 3; }
  bool empty() const { return records.empty(); }
  /// Valid until the next `add`.
  Value value(std::size_t number) const;
  Value last() const { return value(size() - 1); }
  Index pass(std::size_t number) const { return static_cast<Index>(records[3 * number] / 4) - 1; }
  /// If not, it has only its latest value.
  bool from_loop() const { return !empty() && pass(0) != Passes::none; }
  bool holds_tables() const;
  /// Replaces every table by this one, as on the ranks that hold no rows.
  void replace_tables(Words words);
  /// For words from a file.
  bool is_sound(const Passes& passes) const;

  /// Three for a value: (pass + 1) × 4 + its kind, and two that hold it. For kind 0 the first has a double's bits, for
  /// kind 1 they are an integer's low and high half, for kind 2 the places in `tables` of edges and counts, and for
  /// kind 3 the place and the length there of a StoredTable.
  Words records;
  /// Edges are the number of bins and the edges' bits, and histograms in a row share them. Counts end with those of the
  /// cells below, above and NaN.
  Words tables;
};

}  // namespace tessella::detail
