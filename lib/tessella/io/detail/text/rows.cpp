#include "tessella/io/detail/text/rows.hpp"

#include <iconv.h>

#include <algorithm>
#include <ranges>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/words.hpp"

namespace tessella::detail {
namespace {

constexpr std::string_view digits = "0123456789";

std::string from_utf16(std::string wide) {
  std::string narrow(wide.size() / 2 * 3, '\0');
  char* from = wide.data();
  char* to = narrow.data();
  std::size_t left = wide.size();
  std::size_t unused = narrow.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail("is UTF-16, which this system cannot convert; save it as UTF-8");
  iconv(converter, &from, &left, &to, &unused);
  iconv_close(converter);
  if (left > 0) fail("is cut off or damaged: it begins as UTF-16, but does not go on so");
  narrow.resize(narrow.size() - unused);
  return narrow;
}

void replace_all(std::string& content, std::string_view what, char with) {
  if (content.find(what) == std::string::npos) return;
  std::string kept;
  for (const auto part : std::views::split(content, what)) kept.append(part.begin(), part.end()).push_back(with);
  content.assign(kept, 0, kept.size() - 1);
}

std::optional<long double> number_with(std::string_view cell, char decimal) {
  const std::string marks{decimal == '.' ? ',' : '.', ' ', '\''};
  const std::size_t first = cell.find_first_not_of("+-");
  std::size_t at = std::min(cell.find_first_not_of(digits, first), cell.size());
  std::string plain(cell.substr(0, at));
  if (at < cell.size() && marks.find(cell[at]) != std::string::npos) {
    if (at == first || at - first > 3 || cell[first] == '0') return std::nullopt;
    for (const char mark = cell[at]; at < cell.size() && cell[at] == mark; at += 4) {
      if (std::min(cell.find_first_not_of(digits, at + 1), cell.size()) != at + 4) return std::nullopt;
      plain += cell.substr(at + 1, 3);
    }
  }
  for (const char c : cell.substr(at)) {
    if (c == marks[0]) return std::nullopt;
    plain += c == decimal ? '.' : (c == 'd' || c == 'D' ? 'e' : c);  // Fortran writes 1.0D+00
  }
  return cell_in(plain);
}

}  // namespace

std::string read_table_text(const Path& path) {
  const InputFile file(path);
  require_host_memory(static_cast<double>(file.size()));
  std::string content = file.peek(0, file.size());
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff")) content = from_utf16(std::move(content));
  if (content.starts_with("\xef\xbb\xbf")) content.erase(0, 3);
  for (const char* space : {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89"}) replace_all(content, space, ' ');
  replace_all(content, "\xe2\x88\x92", '-');
  return content;
}

void TextRows::end_line() {
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
  ++lines_ended_;
}

void TextRows::skip_lines(Index count) {
  for (; count > 0 && !rest_.empty(); --count) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_of("\r\n")));
    end_line();
  }
}

std::string_view TextRows::take_cell() {
  const auto ends = [&](char c) {
    return c == delimiter_ || c == '\n' || c == '\r' || (delimiter_ == ' ' && c == '\t');
  };
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && delimiter_ != '\t')) rest_.remove_prefix(1);
  std::size_t closing = 0;
  if (rest_.starts_with('"') && !comment) {
    for (closing = rest_.find('"', 1); closing != std::string_view::npos && rest_.substr(closing).starts_with("\"\"");)
      closing = rest_.find('"', closing + 2);
    if (closing == std::string_view::npos) closing = 0;
  }
  const std::string_view whole =
      rest_.substr(0, std::find_if(rest_.begin() + closing, rest_.end(), ends) - rest_.begin());
  rest_.remove_prefix(whole.size());
  if (closing > 0) lines_ended_ += std::count(whole.begin(), whole.end(), '\n');
  const std::string_view cell = trimmed(whole);
  return closing > 0 && cell.size() == closing + 1 ? trimmed(cell.substr(1, closing - 1)) : cell;
}

/// A # with no space after it begins a cell if other cells or a number follow, or in an error such as #DIV/0!.
bool TextRows::at_comment() const {
  const std::string_view row = trimmed(rest_.substr(0, rest_.find_first_of("\r\n")));
  if (row.size() == 1 || row.find_first_of(" \t#", 1) == 1) return true;
  return row.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?") != std::string_view::npos &&
         (delimiter_ == ' ' || row.find(delimiter_) == std::string_view::npos) &&
         !CellReadings(words_of(row.substr(1)).back()).is_number();
}

bool TextRows::next() {
  while (!rest_.empty()) {
    line = lines_ended_ + 1;
    const std::size_t first = std::min(rest_.find_first_not_of(' '), rest_.size());
    comment = rest_.substr(first).starts_with('#') && at_comment();
    const bool quoted = rest_.substr(first).starts_with('"');
    if (comment) rest_.remove_prefix(first + 1);
    cells.clear();
    while (true) {
      const std::string_view cell = take_cell();
      if (delimiter_ != ' ' || !cell.empty() || (quoted && cells.empty())) cells.push_back(cell);
      if (rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r') break;
      rest_.remove_prefix(1);
    }
    end_line();
    hollow = !quoted && std::all_of(cells.begin(), cells.end(), [](std::string_view cell) { return cell.empty(); });
    if (!hollow || cells.size() > 1) return true;
  }
  return false;
}

CellReadings::CellReadings(std::string_view cell) {
  if (cell.empty()) return;
  if (cell.find('.') == std::string_view::npos && (with_point = with_comma = cell_in(cell))) return;
  if (cell.find_first_of(digits) != std::string_view::npos) {
    with_point = cell_in(cell);
    if (!with_point) with_point = number_with(cell, '.');
    with_comma = number_with(cell, ',');
    return;
  }
  const std::string word = lower_case(std::string(cell.substr(0, 8)));
  if (word == "na" || word == "n/a" || word == "#n/a" || word == "#nv" || word == "null")
    with_point = with_comma = not_a_number<double>;
  if (word == "true" || word == "false") with_point = with_comma = word == "true" ? 1 : 0;
}

}  // namespace tessella::detail
