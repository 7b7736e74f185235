#include "tessella/io/detail/text/table.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/plain_cells.hpp"
#include "tessella/io/detail/text/rows.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

using Cells = std::vector<std::string_view>;

/// The rows that show how the table is laid out.
constexpr int sampled_rows = 1000;
constexpr const char* skipping = "; 'skip_rows' leaves out lines at the top";

bool is_number(std::string_view cell) { return CellReadings(cell).is_number(); }
bool is_filled(std::string_view cell) { return !cell.empty(); }
bool has_digit(std::string_view cell) { return cell.find_first_of("0123456789") != std::string_view::npos; }
Index filled(const Cells& cells) { return std::count_if(cells.begin(), cells.end(), is_filled); }

/// Such as 1.2.3, <0.1, (1.5) or #DIV/0!, and unlike ch1.
bool is_failed_number(std::string_view cell) {
  if (cell.starts_with('(')) return is_number(cell.substr(1, cell.size() - 2));
  return cell.starts_with('#') ? cell.find_first_of("!?") != std::string_view::npos
                               : has_digit(cell) && cell.find_first_of("0123456789<>~+-.") == 0;
}

std::vector<Cells> sample(TextRows rows) {
  std::vector<Cells> found;
  while (found.size() < sampled_rows && rows.next_data()) {
    if (!rows.hollow) found.push_back(rows.cells);
  }
  return found;
}

/// Whether the delimiter cuts at least half of the rows with digits into several cells, among them a number or a gap.
bool cuts(const TextRows& rows) {
  Index balance = 0;
  bool any = false;
  for (const Cells& cells : sample(rows)) {
    const bool is_cut =
        cells.size() > 1 && (std::any_of(cells.begin(), cells.end(), is_number) || filled(cells) < std::ssize(cells));
    balance += is_cut ? 1 : (std::any_of(cells.begin(), cells.end(), has_digit) ? -1 : 0);
    any |= is_cut;
  }
  return any && balance >= 0;
}

/// Whether the last of the sampled rows is several numbers, none of which touches a comma that could be a delimiter.
bool ends_in_bare_numbers(const TextRows& rows) {
  const auto found = sample(rows);
  return !found.empty() && found.back().size() > 1 && std::ranges::all_of(found.back(), [](std::string_view cell) {
    return is_number(cell) && !cell.starts_with(',') && !cell.ends_with(',');
  });
}

/// The place of that name, in any letter case if need be; or -1.
Index place_of(const Cells& names, const std::string& wanted) {
  if (wanted.empty()) return -1;
  const bool exactly = std::ranges::count(names, wanted) > 0;
  const auto named = [&](std::string_view name) {
    return exactly ? name == wanted
                   : lower_case(std::string(name.substr(name.starts_with('#') ? 1 : 0))) == lower_case(wanted);
  };
  const auto count = std::ranges::count_if(names, named);
  if (count > 1) fail("has ", count, " columns named ", in_quotes(wanted), "; choose one by its number");
  return count == 1 ? std::ranges::find_if(names, named) - names.begin() : -1;
}

bool is_progression(std::span<const std::string_view> cells) {
  const auto step = [&](std::size_t i) {
    return number_in<double>(cells[i]).value_or(0) - number_in<double>(cells[i - 1]).value_or(0);
  };
  for (std::size_t i = 1; i < cells.size(); ++i) {
    if (step(i) != step(1) || step(i) == 0) return false;
  }
  return true;
}

/// Whether the first row stands out from the last as labels do: by an empty corner, or as counts over other numbers.
bool may_be_labels(const Cells& first, const Cells& last) {
  if (first[0].empty() && is_number(last[0])) return true;
  const auto labels = std::span(first).subspan(is_number(first[0]) ? 0 : 1);
  if (labels.size() < 2 || !counts_like_header(labels)) return false;
  const auto has_mark = [](std::string_view cell) { return cell.find_first_of(".,") != std::string_view::npos; };
  if (labels[0] != "0") return is_progression(labels) || number_in<int>(last.back()).value_or(0) < 1000;
  return std::ranges::all_of(last, has_mark) || (labels.size() > 2 && !is_progression(last));
}

/// Works out how a table was saved: its delimiter, its header, its columns and its decimal mark. Every row from the
/// header to the last that holds something is data.
class TableReader final : public Reader {
 public:
  TableReader(const Path& path, const ReadOptions& options) : content_(read_table_text(path)), options_(options) {
    find_start();
    options.column.empty() ? choose_all_columns() : choose_column();
    check_cells();
    info.type = options.type.value_or(Type::float64);  // converting at once keeps all 64 bits of a whole number
    const std::vector<std::uint64_t> lengths{static_cast<std::uint64_t>(rows_), static_cast<std::uint64_t>(columns_)};
    set_shape(info, lesser(rows_, columns_) == 1 && options.shape.size() != 2 ? std::vector{lengths[0] * lengths[1]}
                                                                              : lengths);
  }

  /// For `points`.
  TableReader(const Path& path, Index axes) : content_(read_table_text(path)), wanted_columns_(axes) { find_start(); }

  std::vector<double> points(const std::vector<std::string>& axes) {
    const std::vector<Index> columns = columns_of_axes(axes);
    columns_ = 1;
    for (const Index column : columns) {
      std::tie(first_column_, rows_) = std::pair(column, 0);
      check_cells();
    }
    std::vector<double> numbers;
    TextRows row = start_;
    for (Index point = 0; point < rows_ && row.next_data(); ++point) {
      for (const Index column : columns) {
        numbers.push_back(static_cast<double>(number_at(row, column)));
        if (!std::isfinite(numbers.back())) fail("has a position that is missing or not finite on line ", row.line);
      }
    }
    return numbers;
  }

  void read(Transfer& to) override {
    TextRows row = start_;
    Index cell = 0;
    put_numbers(to, info.type, [&] {
      const Index column = cell++ % columns_;
      if (column == 0) row.next_data();
      return number_at(row, first_column_ + column);
    });
  }

 private:
  long double number_at(const TextRows& row, Index column) const {
    const CellReadings readings(row.hollow ? "" : row.cells[column]);
    return (decimal_ == '.' ? readings.with_point : readings.with_comma).value_or(not_a_number<double>);
  }

  /// A name may go on with a unit, as in "x (m)".
  std::vector<Index> columns_of_axes(const std::vector<std::string>& axes) {
    Cells names = header_;
    for (std::string_view& name : names) name = name.substr(0, name.find_first_of(" _([/", 1));
    std::vector<Index> columns(axes.size());
    std::ranges::transform(axes, columns.begin(), [&](const std::string& axis) { return place_of(names, axis); });
    if (std::ranges::count(columns, -1) == 0) return columns;
    const bool has_names = filled(header_) == std::ssize(numeric_) && !header_.empty() && !header_[0].starts_with('#');
    if (!has_names || numeric_.size() == 1) choose_all_columns();
    if (columns_ != std::ssize(axes))
      fail("needs a column for each axis, in the order ", joined(axes), " or under those names; ", columns_text());
    std::iota(columns.begin(), columns.end(), first_column_);
    return columns;
  }

  TextRows all_rows(char delimiter) const {
    TextRows all(content_, delimiter);
    all.skip_lines(std::max<Index>(options_.skip_rows.value_or(0), content_.starts_with("sep=") ? 1 : 0));
    return all;
  }

  char find_delimiter() {
    if (content_.starts_with("sep=") && content_.size() > 4) return content_[4];
    for (const char delimiter : {';', '|'}) {
      if (cuts(all_rows(delimiter))) return delimiter;
    }
    const bool by_blanks = ends_in_bare_numbers(all_rows(' ')) && content_.find(' ') != std::string::npos;
    if (cuts(all_rows('\t'))) return by_blanks && !ends_in_bare_numbers(all_rows('\t')) ? ' ' : '\t';
    return by_blanks && (decimal_ != '.' || !cuts(all_rows(','))) ? ' ' : comma_or_decimals();
  }

  /// Rows such as 1,5 may be two whole numbers, or one with a decimal comma. For that, returns a delimiter that they
  /// lack.
  char comma_or_decimals() {
    const char otherwise = cuts(all_rows(',')) ? ',' : ' ';
    std::string_view header, example;
    bool one_column = decimal_ == ',';
    for (const Cells& cells : sample(all_rows(';'))) {
      const std::string_view line = cells[0];
      const std::size_t comma = line.find(',');
      if (!CellReadings(line).with_comma || comma == 0 || line.ends_with(',')) {
        if (!example.empty() || std::ranges::all_of(words_of(line, ", "), is_number)) return otherwise;
        header = line;
      } else if (comma != std::string_view::npos) {
        if (line.find('.') != std::string_view::npos && decimal_ != ',') return otherwise;
        if (example.empty()) example = line;
        one_column |= (line[comma + 1] == '0' && comma + 2 < line.size()) || line.starts_with("-0,");
      }
    }
    if (decimal_ == '.' || example.empty() || (header.find(',') != std::string_view::npos && decimal_ != ',') ||
        (options_.column == "1" && !one_column) || wanted_columns_ > 1)
      return otherwise;
    if (!one_column && header.empty() && wanted_columns_ == 0)
      fail("is ambiguous: ", in_quotes(example),
           " may be one number or two; give the field 'decimal: comma' for one, or 'decimal: point' for two");
    return '|';
  }

  /// How many of the columns of numbers have a number, and how many have other text.
  std::pair<Index, Index> numbers_and_words(const Cells& cells) const {
    std::pair<Index, Index> counts;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (is_filled(cells[i]) && (i >= numeric_.size() || numeric_[i]))
        ++(is_number(cells[i]) ? counts.first : counts.second);
    }
    return counts;
  }

  bool has_wanted_name(const Cells& cells) const {
    return number_in<Index>(options_.column).value_or(highest<Index>) >= std::ssize(numeric_) &&
           place_of(cells, options_.column) >= 0;
  }

  bool is_header(const TextRows& row) const {
    const Cells& cells = row.cells;
    if (row.line == 1 && cells[0].empty() && counts_like_header(std::span(cells).subspan(1))) return true;  // pandas's
    if (has_wanted_name(cells) && !has_wanted_name(header_)) return true;
    const auto [numbers, words] = numbers_and_words(cells);
    return numbers == 0 && words > std::ranges::count_if(cells, is_failed_number);
  }

  /// The header is the last row of names before the first row that has numbers where most rows have them.
  void find_start() {
    std::vector<Index> votes;
    const std::vector<Cells> sampled = sample(all_rows(delimiter_));
    for (const Cells& cells : sampled) {
      if (std::ranges::none_of(cells, is_number)) continue;
      votes.resize(std::max(votes.size(), cells.size()));
      for (std::size_t i = 0; i < cells.size(); ++i) votes[i] += is_number(cells[i]) ? 1 : (cells[i].empty() ? 0 : -1);
    }
    if (votes.empty()) fail(trimmed(content_).empty() ? "is empty" : "holds no row of numbers");
    for (const Index vote : votes) numeric_.push_back(vote >= 0);

    std::string doubt;
    bool has_data = false;  // since the header
    TextRows above = start_ = all_rows(delimiter_);
    for (TextRows row = start_; row.next(); above = row) {
      const Cells& cells = row.cells;
      const auto [numbers, words] = numbers_and_words(cells);
      if (row.comment && header_.empty()) header_ = cells;
      if (!row.comment && is_header(row)) {
        // Under another row of text, this one may be data that failed. Units are in brackets.
        const bool bracketed = std::ranges::all_of(
            cells, [](std::string_view cell) { return cell.empty() || cell.find_first_of("[(") == 0; });
        const bool follows = has_data || has_wanted_name(header_) ||
                             (above.line + 1 == row.line && !above.comment && filled(above.cells) == filled(cells));
        doubt = follows && !bracketed && !has_wanted_name(cells)
                    ? text("line ", row.line, ", with ", in_quotes(cells.back()))
                    : "";
        if (!bracketed) header_ = cells;
        has_data = false;
      } else if (!row.comment && !row.hollow) {
        if (numbers > 0 && words == 0) break;
        has_data |= std::max<Index>(std::ssize(cells), filled(header_)) >= std::ssize(numeric_);
      }
      // An empty row is a spacer in a sheet with a title, and a row of gaps in a plain table.
      const bool is_under_names = start_.line == 1 && !start_.comment && filled(header_) + 1 > std::ssize(numeric_);
      if (!has_data && !(row.hollow && is_under_names)) start_ = row;
    }
    if (!doubt.empty())
      fail("is ambiguous: ", doubt,
           ", may be a header or data that is no number; mend it, or give 'skip_rows: ", start_.line, "'");
    // R's header has no cell above the rows' names.
    const Cells& last = sampled.back();
    if (std::ssize(header_) + 1 == filled(last) && content_.starts_with('"') && header_.size() > 1)
      header_.emplace(header_.begin());
    if (header_.empty() && !options_.skip_rows && wanted_columns_ == 0 && sampled.size() > 1 &&
        may_be_labels(sampled[0], last))
      fail("is ambiguous: its first row may be a header of numbers; give 'skip_rows: 1' if it is, or 'skip_rows: 0'");
  }

  std::string columns_text() const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min<std::size_t>(header_.size(), 40); ++i) names.push_back(in_quotes(header_[i]));
    return text("its columns are ", names.empty() ? "" : joined(names) + ", or by number ", "0 to ",
                numeric_.size() - 1);
  }

  void choose_column() {
    columns_ = 1;
    first_column_ =
        has_wanted_name(header_) ? place_of(header_, options_.column) : number_in<Index>(options_.column).value_or(-1);
    // The name may also stand higher up, in a comment, or in a row that is skipped.
    for (TextRows row(content_, delimiter_);
         first_column_ < 0 && row.next() && row.line <= std::max(start_.line, options_.skip_rows.value_or(0));)
      first_column_ = place_of(row.cells, options_.column);
    if (first_column_ < 0 || first_column_ >= std::ssize(numeric_))
      fail("has no column ", in_quotes(options_.column), "; ", columns_text());
  }

  /// Without the empty ones that spreadsheets save on either side, and without an index that has no name.
  void choose_all_columns() {
    const bool has_names = header_.size() == numeric_.size() && filled(header_) + 1 >= std::ssize(header_);
    Index end = 0;
    TextRows first = start_;
    first.next_data();
    first_column_ = std::ssize(numeric_);
    const auto include = [&](const Cells& cells) {
      for (Index i = has_names && header_[0].empty() ? 1 : 0;
           i < std::min({std::ssize(cells), std::ssize(first.cells), std::ssize(numeric_)}); ++i) {
        if (cells[i].empty()) continue;
        first_column_ = lesser(first_column_, i);
        end = greater(end, i + 1);
      }
    };
    if (has_names) include(header_);
    for (TextRows row = start_; row.next_data();) include(row.cells);
    columns_ = end - first_column_;
    for (Index i = first_column_; i < end; ++i) {
      if (!numeric_[i])
        fail("has text in column ", i, "; choose one column of numbers with 'column': ", columns_text());
    }
  }

  void check_cells() {
    std::string with_point, with_comma, either, empty;  // the first cell of each kind
    Index width = 0;
    Index first_line = 0;
    Index count = 0;
    for (TextRows row = start_; row.next_data();) {
      ++count;
      if (row.hollow) continue;
      const Cells& cells = row.cells;
      if (const std::string label = lower_case(std::string(cells[0].substr(0, 8))); label == "total" || label == "sum")
        fail("has a row of totals on line ", row.line, ", which is no data; delete it, or begin it with '# '");
      if (rows_ == 0) std::tie(width, first_line) = std::pair(std::ssize(cells), row.line);
      if (count > rows_ + 1 && empty.empty()) empty = text("'' above line ", row.line);
      if (std::ssize(cells) < first_column_ + columns_ ||
          std::any_of(cells.begin() + lesser(width, std::ssize(cells)), cells.end(), is_filled))
        fail("has ", cells.size(), " cells on line ", row.line, ", but ", width, " on line ", first_line,
             rows_ == 1 ? skipping : "");
      for (Index i = first_column_; i < first_column_ + columns_; ++i) {
        const CellReadings readings(cells[i]);
        const auto place = [&] { return text(in_quotes(cells[i]), " on line ", row.line); };
        const auto& [point, comma] = readings;
        if (!cells[i].empty() &&
            !(decimal_ == 0 ? readings.is_number() : (decimal_ == '.' ? point : comma).has_value()))
          fail("has ", place(), ", which is not a number",
               readings.is_number() ? text(" with a decimal ", decimal_ == '.' ? "point" : "comma") : "",
               rows_ == 0 ? skipping : "");
        if (point && comma && (*point == *comma || is_nan(*point))) continue;
        std::string& first = point ? (comma ? either : with_point) : (comma ? with_comma : empty);
        if (first.empty()) first = place();
      }
      rows_ = count;
    }
    if (rows_ == 0 || columns_ < 1) fail("holds no row of numbers");
    if (!empty.empty()) warnings.push_back("has empty cells, which are read as NaN: the first is " + empty.substr(3));
    if (decimal_ != 0) return;
    if (!with_point.empty() && !with_comma.empty())
      fail("mixes decimal marks: it has ", with_point, " and ", with_comma);
    decimal_ = with_comma.empty() ? '.' : ',';
    if (either.empty() || !with_point.empty() || !with_comma.empty()) return;

    // Three digits follow each mark, so it may group thousands. Semicolons go with decimal commas.
    const bool has_comma = either.find(',') != std::string::npos;
    if (has_comma != (delimiter_ == ';'))
      fail("is ambiguous: ", either,
           " may have decimals or thousands; give the field 'decimal: point' or 'decimal: comma'");
    decimal_ = has_comma ? ',' : '.';
  }

  std::string content_;
  ReadOptions options_;
  Index wanted_columns_ = 0;  ///< 0 if any number will do
  char decimal_ = options_.decimal;
  char delimiter_ = options_.delimiter != 0 ? options_.delimiter : find_delimiter();
  TextRows start_{{}, ','};  ///< before the first row of data
  Cells header_;
  std::vector<bool> numeric_;  ///< for each column
  Index first_column_ = 0, columns_ = 0, rows_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_table(const Path& path, const ReadOptions& options) {
  return open_as<TableReader>(path, options);
}

std::vector<double> read_points(const Path& path, const std::vector<std::string>& axes) {
  return TableReader(path, std::ssize(axes)).points(axes);
}

bool counts_like_header(std::span<const std::string_view> cells) {
  const bool from_zero = !cells.empty() && cells[0] == "0";
  int last = from_zero ? -1 : 1899;
  return !cells.empty() && std::ranges::all_of(cells, [&](std::string_view cell) {
    const int before = std::exchange(last, number_in<int>(cell).value_or(-1));
    return last > before && last <= (from_zero ? before + 1 : 2100);
  });
}

}  // namespace tessella::detail
