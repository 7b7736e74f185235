#include "tessella/io/detail/text_table.hpp"

#include <span>
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

using Cells = std::vector<std::string_view>;

/// The rows that show how the table is laid out.
constexpr int sampled_rows = 1000;

bool is_number(std::string_view cell) { return CellReadings(cell).is_number(); }
bool is_text(std::string_view cell) { return !cell.empty() && !is_number(cell); }
bool is_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Such as 1.2.3, 12x, "about 1.5" or #DIV/0!, and unlike 2nd, 10 mm or ch1.
bool is_mistyped_number(std::string_view cell) {
  if (!is_text(cell)) return false;
  const std::string_view last_word = words_of(cell).back();
  if ((cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'))) ||
      (is_number(last_word) && last_word.find_first_of(".,") != std::string_view::npos))
    return true;
  return cell.size() > 1 && is_digits(cell.substr(cell[0] == '-' ? 1 : 0, 1)) &&
         cell.find_first_of(" :/") == std::string_view::npos &&
         std::count_if(cell.begin(), cell.end(), [](unsigned char c) { return c >= 'A'; }) <= 1 &&
         cell.find('-', 1) == std::string_view::npos;
}

std::vector<Cells> sample(TextRows rows) {
  std::vector<Cells> found;
  while (found.size() < sampled_rows && TextTable::next_row(rows)) found.push_back(rows.cells);
  return found;
}

/// The share of the rows with digits that this delimiter cuts into several cells, among them a number.
double share_cut(const TextRows& rows) {
  double cut = 0;
  double all = 0;
  for (const Cells& cells : sample(rows)) {
    const bool has_digit = std::any_of(cells.begin(), cells.end(), [](std::string_view cell) {
      return cell.find_first_of("0123456789") != std::string_view::npos;
    });
    const bool is_cut = cells.size() > 1 && std::any_of(cells.begin(), cells.end(), is_number);
    cut += is_cut ? 1 : 0;
    all += is_cut || has_digit ? 1 : 0;
  }
  return all > 0 ? cut / all : 0;
}

/// Whether the last of the sampled rows is several numbers, none of which touches a comma that could be a delimiter.
bool ends_in_bare_numbers(const TextRows& rows) {
  const auto found = sample(rows);
  return !found.empty() && found.back().size() > 1 &&
         std::all_of(found.back().begin(), found.back().end(), [](std::string_view cell) {
           return is_number(cell) && !cell.starts_with(',') && !cell.ends_with(',');
         });
}

/// What pandas writes above a table that has no names.
bool counts_columns(const Cells& cells) {
  bool counts = cells.size() > 1 && cells[0].empty();
  for (std::size_t i = 1; counts && i < cells.size(); ++i) counts = cells[i] == text(i - 1);
  return counts;
}

/// Such as 0, 1, 2 or a row of years.
bool may_be_names(const Cells& cells) {
  std::vector<Index> numbers;
  for (const std::string_view cell : std::span(cells).subspan(is_number(cells[0]) ? 0 : 1))
    numbers.push_back(number_in<int>(cell).value_or(-1));
  return numbers.size() > (is_number(cells[0]) ? 2 : 1) && (numbers[0] == 0 || numbers[0] >= 1000) &&
         std::adjacent_find(numbers.begin(), numbers.end(), [](Index a, Index b) { return b != a + 1; }) ==
             numbers.end();
}

}  // namespace

TextTable::TextTable(const Path& path, const ReadOptions& options)
    : content_(read_table_text(path)), options_(options), decimal_(options.decimal) {
  const char delimiter = options.delimiter != 0 ? options.delimiter : find_delimiter();
  find_start(delimiter);
  choose_columns();
  check_cells(delimiter);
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
    if (share_cut(all_rows(delimiter)) >= 0.5) return delimiter;
  }
  if (share_cut(all_rows('\t')) >= 0.5)
    return ends_in_bare_numbers(all_rows('\t')) || !ends_in_bare_numbers(all_rows(' ')) ||
                   content_.find(' ') == std::string::npos
               ? '\t'
               : ' ';
  if (ends_in_bare_numbers(all_rows(' ')) && (decimal_ != '.' || share_cut(all_rows(',')) == 0)) return ' ';
  if (share_cut(all_rows(',')) > 0) {
    const char found = comma_or_decimals();
    if (found != ',' || share_cut(all_rows(',')) >= 0.5) return found;
  }
  return ' ';
}

/// Rows such as 1,5 may be two whole numbers, or one with a decimal comma. For that, returns a delimiter that they
/// lack.
char TextTable::comma_or_decimals() {
  constexpr char none = ';';
  if (decimal_ == '.') return ',';
  std::size_t names = 0;
  std::string_view example;
  bool one_column = decimal_ == ',';
  bool has_whole = false;
  TextRows lines = all_rows(none);
  for (int n = 0; n < sampled_rows && next_row(lines); ++n) {
    const std::string_view line = lines.cells[0];
    const CellReadings readings(line);
    if (!readings.with_comma) {
      const Cells parts = words_of(line, ",");
      if (std::all_of(parts.begin(), parts.end(), [](std::string_view part) { return is_number(trimmed(part)); }) ||
          !example.empty())
        return ',';
      names = parts.size();
    } else if (const std::size_t comma = line.find(','); comma == std::string_view::npos) {
      has_whole = true;
    } else {
      if (line.find('.') != std::string_view::npos || comma == 0 || comma + 1 == line.size()) return ',';
      if (example.empty()) example = line;
      one_column |= (line[comma + 1] == '0' && is_digits(line.substr(comma + 2, 1))) || line.starts_with("-0,");
    }
  }
  if (example.empty() || names > 1 || (!options_.column.empty() && options_.column != "0" && names == 0)) return ',';
  if (one_column || names == 1) {
    decimal_ = ',';
    return none;
  }
  if (has_whole)
    fail("is ambiguous: ", in_quotes(example),
         " may have a decimal comma, or other rows may lack a cell; give the field 'decimal: comma' if it has");
  warnings.push_back(text("is read as two columns, but ", in_quotes(example),
                          " could be one number; give the field 'decimal: comma' if it is, or 'decimal: point'"));
  return ',';
}

/// Data begins at the first row that has numbers where most rows have them.
void TextTable::find_start(char delimiter) {
  std::vector<Index> votes;
  bool begun = false;
  for (const Cells& cells : sample(all_rows(delimiter))) {
    if (!std::any_of(cells.begin(), cells.end(), is_number)) continue;
    votes.resize(std::max(votes.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) votes[i] += is_number(cells[i]) ? 1 : (cells[i].empty() ? 0 : -1);
    begun = true;
  }
  if (!begun) fail(trimmed(content_).empty() ? "is empty" : "holds no row of numbers");
  for (const Index vote : votes) numeric_.push_back(vote >= 0);

  TextRows row = all_rows(delimiter);
  std::optional<TextRows> nearly_data;
  for (start_ = row; row.next(); start_ = row) {
    const Cells& cells = row.cells;
    Index numbers = 0;
    Index words = 0;
    bool mistyped = false;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i < numeric_.size() && !numeric_[i]) continue;
      numbers += is_number(cells[i]) ? 1 : 0;
      words += is_text(cells[i]) ? 1 : 0;
      mistyped |= is_mistyped_number(cells[i]);
    }
    if (!row.comment && !counts_columns(cells) && numbers > 0 && words == 0) {
      // A row just above that is nearly data is taken as data, so that its mistake is reported and the row is not lost.
      start_ = nearly_data.value_or(start_);
      // R's header has no cell above the rows' names.
      if (!headings_.empty() && headings_.back().size() + 1 == cells.size() && cells.size() > 2 &&
          content_.starts_with('"'))
        headings_.back().emplace(headings_.back().begin());
      if (headings_.empty() && !options_.skip_rows && may_be_names(cells))
        warnings.push_back(
            text("is read from line ", row.line,
                 " on, but that line could be a header of numbers; 'skip_rows' says how many lines to leave out"));
      return;
    }
    nearly_data.reset();
    if (!row.comment && cells.size() == numeric_.size() && words > 0 && (numbers >= words || (mistyped && words == 1)))
      nearly_data = start_;
    headings_.push_back(cells);
  }
  fail("holds no row of numbers");
}

std::string TextTable::columns_text() const {
  const auto widest = std::max_element(headings_.begin(), headings_.end(), [](const Cells& a, const Cells& b) {
    return std::count_if(a.begin(), a.end(), is_text) < std::count_if(b.begin(), b.end(), is_text);
  });
  std::vector<std::string> names;
  for (std::size_t i = 0; widest != headings_.end() && i < std::min<std::size_t>(widest->size(), 40); ++i)
    names.push_back(in_quotes((*widest)[i]));
  return text("its columns are ", names.empty() ? "" : joined(names) + ", or by number ", "0 to ", numeric_.size() - 1);
}

void TextTable::choose_columns() {
  const std::string& wanted = options_.column;
  if (wanted.empty()) {
    // Spreadsheets save empty columns on either side.
    Index end = 0;
    first_column_ = highest<Index>;
    for (TextRows row = start_; next_row(row);) {
      for (Index i = 0; i < std::ssize(row.cells); ++i) {
        if (row.cells[i].empty()) continue;
        first_column_ = lesser(first_column_, i);
        if (end == 0 || i < std::ssize(numeric_)) end = greater(end, i + 1);
      }
    }
    TextRows first = start_;
    next_row(first);
    columns = lesser<Index>(end, std::ssize(first.cells)) - first_column_;
    for (Index i = first_column_; i < lesser<Index>(end, std::ssize(numeric_)); ++i) {
      if (!numeric_[i])
        fail("has text in column ", i, "; choose one column of numbers with 'column': ", columns_text());
    }
    return;
  }
  columns = 1;
  for (const bool exactly : {true, false}) {
    const auto named = [&](std::string_view name) {
      return exactly ? name == wanted : lower_case(std::string(name)) == lower_case(wanted);
    };
    for (auto heading = headings_.rbegin(); heading != headings_.rend(); ++heading) {
      const auto count = std::count_if(heading->begin(), heading->end(), named);
      if (count > 1) fail("has ", count, " columns named ", in_quotes(wanted), "; choose one by its number");
      first_column_ = std::find_if(heading->begin(), heading->end(), named) - heading->begin();
      if (count == 1) return;
    }
  }
  first_column_ = number_in<Index>(wanted).value_or(-1);
  if (first_column_ < 0 || first_column_ >= std::ssize(numeric_))
    fail("has no column ", in_quotes(wanted), "; ", columns_text());
}

void TextTable::check_cells(char delimiter) {
  std::string with_point, with_comma, either, empty;  // the first cell of each kind
  const char* const skipping = "; 'skip_rows' leaves out lines at the top";
  Index width = 0;
  Index first_line = 0;
  Index hollow_line = 0;
  for (TextRows row = start_; next_row(row); ++rows) {
    const Cells& cells = row.cells;
    const Index filled =
        std::find_if(cells.rbegin(), cells.rend(), [](std::string_view cell) { return !cell.empty(); }).base() -
        cells.begin();
    if (rows == 0) std::tie(width, first_line) = std::pair(std::ssize(cells), row.line);
    if (hollow_line == 0 && row.hollow_line > first_line) hollow_line = row.hollow_line;
    if (std::ssize(cells) < first_column_ + columns || filled > width)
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
  }
  if (columns < 1) fail("holds no row of numbers");
  if (!empty.empty()) warnings.push_back("has empty cells, which are read as NaN: the first is " + empty.substr(3));
  if (hollow_line > 0)
    warnings.push_back(text("has rows of empty cells, which are left out: the first is on line ", hollow_line,
                            "; write NaN in their cells to keep them"));
  if (decimal_ != 0) return;
  if (!with_point.empty() && !with_comma.empty()) fail("mixes decimal marks: it has ", with_point, " and ", with_comma);
  decimal_ = with_comma.empty() ? '.' : ',';
  if (either.empty() || !with_point.empty() || !with_comma.empty()) return;

  // Three digits follow each mark, so it may group thousands.
  const bool has_comma = either.find(',') != std::string::npos;
  const std::string advice =
      text(either, " may have decimals or thousands; give the field 'decimal: point' or 'decimal: comma'");
  if (has_comma && delimiter != ';') fail("is ambiguous: ", advice);
  if (has_comma) decimal_ = ',';
  if (delimiter == ';')
    warnings.push_back(text("is read with a decimal ", has_comma ? "comma" : "point", ", but ", advice));
}

long double TextTable::value(const TextRows& row, Index column) const {
  const CellReadings readings(row.cells[first_column_ + column]);
  return (decimal_ == '.' ? readings.with_point : readings.with_comma).value_or(not_a_number<double>);
}

}  // namespace tessella::detail
