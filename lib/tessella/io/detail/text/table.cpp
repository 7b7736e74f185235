#include "tessella/io/detail/text/table.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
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

/// Such as 1.2.3, 12x, <0.1 or #DIV/0!, and unlike 2nd, 10 mm or ch1.
bool is_failed_number(std::string_view cell) {
  if (cell.starts_with('#')) return cell.ends_with('!') || cell.ends_with('?');
  return has_digit(cell.substr(0, 2))
             ? cell.find_first_of(" :/") == std::string_view::npos &&
                   !std::isalpha(static_cast<unsigned char>(cell[0])) &&
                   std::count_if(cell.begin(), cell.end(), [](unsigned char c) { return c >= 'A'; }) <= 1
             : cell.find_first_of("<>~") == 0;
}

std::vector<Cells> sample(TextRows rows) {
  std::vector<Cells> found;
  while (found.size() < sampled_rows && TextTable::next_row(rows)) {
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
  for (const bool exactly : {true, false}) {
    const auto named = [&](std::string_view name) {
      return exactly ? name == wanted
                     : lower_case(std::string(name.substr(name.starts_with('#') ? 1 : 0))) == lower_case(wanted);
    };
    const auto count = std::ranges::count_if(names, named);
    if (count > 1) fail("has ", count, " columns named ", in_quotes(wanted), "; choose one by its number");
    if (count == 1) return std::ranges::find_if(names, named) - names.begin();
  }
  return -1;
}

std::vector<long double> whole_numbers(const Cells& cells, std::size_t first) {
  std::vector<long double> numbers;
  for (std::size_t i = first; i < cells.size(); ++i) numbers.push_back(number_in<int>(cells[i]).value_or(-1));
  return numbers;
}

}  // namespace

bool counts_like_header(const std::vector<long double>& numbers) {
  return numbers.size() > 1 && (numbers[0] == 0 || (numbers[0] >= 1900 && numbers[0] <= 2100)) &&
         std::ranges::adjacent_find(numbers, [](long double a, long double b) { return b != a + 1; }) == numbers.end();
}

TextTable::TextTable(const Path& path, const ReadOptions& options)
    : content_(read_table_text(path)),
      options_(options),
      decimal_(options.decimal),
      delimiter_(options.delimiter != 0 ? options.delimiter : find_delimiter()) {
  find_start();
  options.column.empty() ? choose_all_columns() : choose_column();
  check_cells();
}

bool TextTable::next_row(TextRows& rows) {
  while (rows.next()) {
    if (!rows.comment) return true;
  }
  return false;
}

TextRows TextTable::all_rows(char delimiter) const {
  TextRows all(content_, delimiter);
  all.skip_lines(std::max<Index>(options_.skip_rows.value_or(0), content_.starts_with("sep=") ? 1 : 0));
  return all;
}

char TextTable::find_delimiter() {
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
char TextTable::comma_or_decimals() {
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
      (options_.column == "1" && !one_column))
    return otherwise;
  if (!one_column && header.empty())
    fail("is ambiguous: ", in_quotes(example),
         " may be one number or two; give the field 'decimal: comma' for one, or 'decimal: point' for two");
  decimal_ = ',';
  return ';';
}

/// Whether the row has names, and no number, over the columns of numbers.
bool TextTable::is_header(const TextRows& row) const {
  const Cells& cells = row.cells;
  if (!options_.column.empty() && number_in<Index>(options_.column).value_or(highest<Index>) >= std::ssize(numeric_) &&
      place_of(cells, options_.column) >= 0)
    return true;
  const auto counts = whole_numbers(cells, 1);
  if (cells[0].empty() && !counts.empty() && counts[0] == 0 && (counts.size() == 1 || counts_like_header(counts)))
    return row.line == 1;  // pandas's, beside its index
  const std::size_t shift = cells.size() + 1 == numeric_.size() ? 1 : 0;
  bool any = false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty() || (i + shift < numeric_.size() && !numeric_[i + shift])) continue;
    if (is_number(cells[i]) || (is_failed_number(cells[i]) && filled(cells) == 1)) return false;
    any = true;
  }
  return any;
}

/// The header is the last row of names before the first row that has numbers where most rows have them.
void TextTable::find_start() {
  std::vector<Index> votes;
  const std::vector<Cells> sampled = sample(all_rows(delimiter_));
  for (const Cells& cells : sampled) {
    if (std::ranges::none_of(cells, is_number)) continue;
    votes.resize(std::max(votes.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) votes[i] += is_number(cells[i]) ? 1 : (cells[i].empty() ? 0 : -1);
  }
  if (votes.empty()) fail(trimmed(content_).empty() ? "is empty" : "holds no row of numbers");
  for (const Index vote : votes) numeric_.push_back(vote >= 0);
  const auto is_sound = [&](const Cells& cells) {
    for (std::size_t i = 0; i < std::min(cells.size(), numeric_.size()); ++i) {
      if (numeric_[i] && !cells[i].empty() && !is_number(cells[i])) return false;
    }
    return std::ranges::any_of(cells, is_number);
  };
  const auto is_unit = [](std::string_view cell) { return cell.empty() || cell.find_first_of("[(") == 0; };

  std::string doubt;
  bool has_data = false;  // between the header and here
  TextRows above = start_ = all_rows(delimiter_);
  for (TextRows row = start_; row.next(); above = row) {
    if (row.comment || row.hollow) {
      if (row.comment && header_.empty()) header_ = row.cells;
      if (!has_data) start_ = row;
    } else if (is_header(row)) {
      const bool follows = above.line + 1 == row.line && !above.comment && filled(above.cells) == filled(row.cells);
      const bool are_units = std::ranges::all_of(row.cells, is_unit);
      const bool is_named = !options_.column.empty() && place_of(row.cells, options_.column) >= 0;
      const bool under_name = !options_.column.empty() && place_of(header_, options_.column) >= 0;
      doubt = (follows || has_data || under_name) && !are_units && !is_named
                  ? text("line ", row.line, ", with ", in_quotes(row.cells.back()))
                  : "";
      if (!are_units) header_ = row.cells;
      start_ = row;
      has_data = false;
    } else if (is_sound(row.cells)) {
      break;
    } else if (has_data = has_data || row.cells.size() >= numeric_.size(); !has_data) {
      start_ = row;
    }
  }
  if (!doubt.empty())
    fail("is ambiguous: ", doubt,
         ", may be a header or data that is no number; mend it, or give 'skip_rows: ", start_.line, "'");
  // R's header has no cell above the rows' names.
  if (header_.size() + 1 == numeric_.size() && content_.starts_with('"') && header_.size() > 1)
    header_.emplace(header_.begin());

  const Cells& first = sampled[0];
  const auto numbers = whole_numbers(first, numeric_[0] ? 0 : 1);
  const bool decimals_follow =
      sampled.size() > 1 && first.size() > 2 && std::ranges::all_of(sampled[1], [](std::string_view cell) {
        return cell.find_first_of(".,") != std::string_view::npos;
      });
  if (header_.empty() && !options_.skip_rows && counts_like_header(numbers) && (numbers[0] > 0 || decimals_follow))
    fail("is ambiguous: its first row may be a header of numbers; give 'skip_rows: 1' if it is, or 'skip_rows: 0'");
}

std::string TextTable::columns_text() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min<std::size_t>(header_.size(), 40); ++i) names.push_back(in_quotes(header_[i]));
  return text("its columns are ", names.empty() ? "" : joined(names) + ", or by number ", "0 to ", numeric_.size() - 1);
}

void TextTable::choose_column() {
  columns = 1;
  first_column_ = place_of(header_, options_.column);
  // The name may also stand in a comment, or in a row that is skipped.
  for (TextRows row(content_, delimiter_);
       first_column_ < 0 && row.next() && row.line <= start_.line + options_.skip_rows.value_or(0);)
    first_column_ = number_in<Index>(options_.column) ? -1 : place_of(row.cells, options_.column);
  if (first_column_ < 0) first_column_ = number_in<Index>(options_.column).value_or(-1);
  if (first_column_ < 0 || first_column_ >= std::ssize(numeric_))
    fail("has no column ", in_quotes(options_.column), "; ", columns_text());
}

/// Without the empty ones that spreadsheets save on either side, and without an index that has no name.
void TextTable::choose_all_columns() {
  const bool has_names = header_.size() == numeric_.size() && filled(header_) + 1 >= std::ssize(header_);
  Index end = 0;
  first_column_ = highest<Index>;
  const auto include = [&](const Cells& cells) {
    for (Index i = has_names && header_[0].empty() ? 1 : 0; i < std::ssize(cells) && i < std::ssize(numeric_); ++i) {
      if (cells[i].empty()) continue;
      first_column_ = lesser(first_column_, i);
      end = greater(end, i + 1);
    }
  };
  if (has_names) include(header_);
  for (TextRows row = start_; next_row(row);) include(row.cells);
  if (end == 0) fail("holds no row of numbers");
  TextRows first = start_;
  next_row(first);
  columns = greater<Index>(1, lesser<Index>(end, std::ssize(first.cells)) - first_column_);
  for (Index i = first_column_; i < end; ++i) {
    if (!numeric_[i]) fail("has text in column ", i, "; choose one column of numbers with 'column': ", columns_text());
  }
}

void TextTable::check_cells() {
  std::string with_point, with_comma, either, empty;  // the first cell of each kind
  Index width = 0;
  Index first_line = 0;
  Index count = 0;
  for (TextRows row = start_; next_row(row);) {
    ++count;
    if (row.hollow) continue;
    const Cells& cells = row.cells;
    if (rows == 0) std::tie(width, first_line) = std::pair(std::ssize(cells), row.line);
    if (count > rows + 1 && empty.empty()) empty = text("'' above line ", row.line);
    if (std::ssize(cells) < first_column_ + columns ||
        std::any_of(cells.begin() + lesser(width, std::ssize(cells)), cells.end(), is_filled))
      fail("has ", cells.size(), " cells on line ", row.line, ", but ", width, " on line ", first_line,
           rows == 1 ? skipping : "");
    for (Index i = first_column_; i < first_column_ + columns; ++i) {
      const CellReadings readings(cells[i]);
      const auto place = [&] { return text(in_quotes(cells[i]), " on line ", row.line); };
      const auto& [point, comma] = readings;
      if (!cells[i].empty() && !(decimal_ == 0 ? readings.is_number() : (decimal_ == '.' ? point : comma).has_value()))
        fail("has ", place(), ", which is not a number",
             readings.is_number() ? text(" with a decimal ", decimal_ == '.' ? "point" : "comma") : "",
             rows == 0 ? skipping : "");
      if (point && comma && (*point == *comma || is_nan(*point))) continue;
      std::string& first = point ? (comma ? either : with_point) : (comma ? with_comma : empty);
      if (first.empty()) first = place();
    }
    rows = count;
  }
  if (rows == 0) fail("holds no row of numbers");
  if (!empty.empty()) warnings.push_back("has empty cells, which are read as NaN: the first is " + empty.substr(3));
  if (decimal_ != 0) return;
  if (!with_point.empty() && !with_comma.empty()) fail("mixes decimal marks: it has ", with_point, " and ", with_comma);
  decimal_ = with_comma.empty() ? '.' : ',';
  if (either.empty() || !with_point.empty() || !with_comma.empty()) return;

  // Three digits follow each mark, so it may group thousands. Semicolons go with decimal commas.
  const bool has_comma = either.find(',') != std::string::npos;
  if (has_comma != (delimiter_ == ';'))
    fail("is ambiguous: ", either,
         " may have decimals or thousands; give the field 'decimal: point' or 'decimal: comma'");
  decimal_ = has_comma ? ',' : '.';
}

long double TextTable::value(const TextRows& row, Index column) const {
  const CellReadings readings(row.hollow ? "" : row.cells[first_column_ + column]);
  return (decimal_ == '.' ? readings.with_point : readings.with_comma).value_or(not_a_number<double>);
}

}  // namespace tessella::detail
