#include "tessella/problem/detail/report/results_table.hpp"

#include <algorithm>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Mark = ResultsTable::Mark;
using Version = ResultsTable::Version;

/// A spreadsheet would run a cell that begins as a formula, and turn 001 or 2024-03 into a number or a date. With ./
/// before it, the name is text, and the same path.
std::string file_cell(std::string name) {
  const auto is_letter = [](unsigned char c) { return c > 127 || std::isalpha(c) != 0; };
  const std::string extension = Path(name).extension();
  const bool is_path = name.starts_with('/') || name.starts_with("./") || name.starts_with("../");
  const bool is_text = extension.size() > 1 ? is_letter(extension[1]) && name.find_first_of("=+-@'\" \t\r\n") != 0
                                            : is_letter(name[0]) && name.find('/') != std::string::npos;
  if (!is_path && !is_text) name.insert(0, "./");
  if (name.find_first_of(",;\"\t\r\n") == std::string::npos) return name;
  std::ostringstream cell;
  cell << std::quoted(name, '"', '"');
  return cell.str();
}

/// A pass's variables by column. Of nested repeats the innermost is `step`, and each around it has one more `outer_`.
std::vector<std::pair<std::string, std::string>> columns_of(const State& state, Index pass) {
  std::vector<std::pair<std::string, std::string>> columns;
  const auto variables = state.passes.variables(pass);
  for (auto variable = variables.begin(); variable != variables.end(); ++variable) {
    std::string name(variable->first);
    if (Passes::is_file_variable(name)) {
      columns.emplace_back(name.substr(1, name.size() - 2),
                           file_cell(state.batches->names.at(static_cast<std::size_t>(variable->second))));
      continue;
    }
    for (auto inner = variable + 1; inner != variables.end(); ++inner)
      name.insert(0, inner->first == variable->first ? "outer_" : "");
    columns.emplace_back(name, text(variable->second));
  }
  return columns;
}

std::string titles_of(const Scalar& result) {
  if (result.kind == Scalar::Kind::histogram) return "low,high,count,fraction,cumulative";
  if (result.kind == Scalar::Kind::table) return joined(result.header.names(), ",");
  std::vector<std::string> points(result.points);
  for (std::size_t point = 0; point < points.size(); ++point) points[point] = text(result.name, '_', point);
  return points.empty() ? result.name : joined(points, ",");
}

/// A number, or those of a probe's points.
std::string cells_of(const Value& value) {
  if (!value.table || !value.table->holds_points()) return value.text();
  std::vector<std::string> cells;
  std::ranges::transform(value.table->point_values(), std::back_inserter(cells),
                         [](double number) { return number_text(number); });
  return joined(cells, ",");
}

class Writer {
 public:
  Writer(OutputFile& output, const State& state, const std::vector<std::string>& names, std::size_t own_variables)
      : output_(output), state_(state), own_variables_(own_variables) {
    static const History unmade;
    for (const std::string& name : names) {
      const auto found = state.find(name);
      const Scalar* result = found && !found->is_field ? &state.scalars[found->number] : nullptr;
      const History& history = *results_.emplace_back(result != nullptr ? &result->history : &unmade);
      titles_.push_back(result != nullptr ? titles_of(*result) : name);
      now_.constants.push_back(history.empty() || history.from_loop() ? "" : cells_of(history.last()));
      gaps_.emplace_back(result != nullptr ? greater<std::size_t>(result->points, 1) - 1 : 0, ',');
    }
  }

  /// `old` is what the draft holds.
  Version write(const std::optional<Version>& old) {
    if (!old || !go_on_from(*old)) begin();
    std::vector<Index> wanted = state_.open_rows();
    wanted.push_back(state_.passes.size());
    std::erase_if(wanted, [&](Index row) { return row < start_.row; });
    auto next = cells_.begin();
    for (const Index row : wanted) {
      while (next != cells_.end() && next->row < row) next = write_row(next);
      add_mark(row);
    }
    output_.write(lines_);
    return now_;
  }

 private:
  struct Cell {
    Index row;
    std::size_t result, place;
  };
  using CellIterator = std::vector<Cell>::iterator;

  /// Gathers the values of the rows from `start_` on, and widens the header for them.
  void gather() {
    cells_.clear();
    for (std::size_t result = 0; result < results_.size(); ++result) {
      const History& history = *results_[result];
      for (std::size_t place = start_.places[result]; history.from_loop() && place < history.size(); ++place) {
        if (history.pass(place) >= start_.row) cells_.push_back({history.pass(place), result, place});
      }
    }
    const auto is_constant = [](const std::string& value) { return !value.empty(); };
    if (cells_.empty() && start_.row == Passes::none && std::ranges::any_of(now_.constants, is_constant))
      cells_.push_back(
          {Passes::none,
           static_cast<std::size_t>(std::ranges::find_if(now_.constants, is_constant) - now_.constants.begin()), 0});
    if (!std::ranges::is_sorted(cells_, {}, &Cell::row)) std::ranges::stable_sort(cells_, {}, &Cell::row);
    for (const Cell& cell : cells_) {
      for (const auto& [name, value] : columns_of(state_, cell.row)) {
        if (std::ranges::count(now_.variables, name) == 0) now_.variables.push_back(name);
      }
      if (const auto histogram = results_[cell.result]->value(cell.place).histogram)
        now_.has_outliers |= histogram->has_outliers();
    }
  }

  void begin() {
    if (output_.stamp().size > 0) output_.cut(0);
    now_ = {.constants = now_.constants};
    now_.titles = titles_;
    start_ = {Passes::none, 0, std::vector<std::size_t>(results_.size())};
    for (std::size_t result = 0; result < results_.size(); ++result) {
      const History& history = *results_[result];
      if (!history.from_loop()) continue;
      const State::Recent recent = state_.recent_values(history, own_variables_);
      start_.places[result] = recent.shared == own_variables_ ? recent.first : history.size();
    }
    gather();
    std::vector<std::string> header = now_.variables;
    header.insert(header.end(), titles_.begin(), titles_.end());
    lines_ = joined(header, ",") + (now_.has_outliers ? ",below,above,nan\n" : "\n");
  }

  bool go_on_from(const Version& old) {
    const auto had_rows = [&](std::size_t result) {
      return results_[result]->from_loop() && old.marks.back().places[result] > 0;
    };
    Index lowest = old.marks.back().row;
    bool continues = false;
    for (std::size_t result = 0; result < results_.size(); ++result) {
      continues |= had_rows(result);
      for (std::size_t place = old.marks.back().places[result];
           results_[result]->from_loop() && place < results_[result]->size(); ++place)
        lowest = lesser(lowest, results_[result]->pass(place));
    }
    if (!continues || old.titles != titles_ || old.constants != now_.constants || old.marks.front().row > lowest)
      return false;
    now_ = old;
    while (now_.marks.back().row > lowest) now_.marks.pop_back();
    start_ = now_.marks.back();
    const std::vector<Index> open = state_.open_rows();
    std::erase_if(now_.marks,
                  [&](const Mark& mark) { return mark.row == start_.row || std::ranges::count(open, mark.row) == 0; });
    gather();
    output_.cut(start_.offset);
    return now_.variables == old.variables && now_.has_outliers == old.has_outliers;
  }

  void add_mark(Index row) {
    Mark& mark = now_.marks.emplace_back(Mark{row, output_.position() + lines_.size(), start_.places});
    for (std::size_t result = 0; result < results_.size(); ++result) {
      const History& history = *results_[result];
      std::size_t& place = mark.places[result];
      while (history.from_loop() && place < history.size() && history.pass(place) < row) ++place;
    }
  }

  /// Returns the next row's first cell. Of two values of a result in one pass, the later counts.
  CellIterator write_row(CellIterator cell) {
    const Index row = cell->row;
    std::vector<std::string> variables(now_.variables.size());
    for (const auto& [name, value] : columns_of(state_, row))
      variables[std::ranges::find(now_.variables, name) - now_.variables.begin()] = value;
    const std::string start = variables.empty() ? "" : joined(variables, ",") + ",";
    std::vector<std::string> values = now_.constants;
    Value value;
    for (; cell != cells_.end() && cell->row == row; ++cell)
      values[cell->result] = cells_of(value = results_[cell->result]->value(cell->place));
    for (std::size_t result = 0; result < values.size(); ++result) {
      if (values[result].empty()) values[result] = gaps_[result];
    }
    if (value.histogram) {
      add_bins(start, *value.histogram);
    } else if (value.table && !value.table->holds_points()) {
      add_regions(start, *value.table);
    } else {
      add_line(start + joined(values, ","));
    }
    return cell;
  }

  void add_bins(const std::string& start, const Histogram& histogram) {
    const std::string outliers =
        now_.has_outliers ? text(',', histogram.below, ',', histogram.above, ',', histogram.nan) : "";
    const double total = greater(1.0, std::accumulate(histogram.counts.begin(), histogram.counts.end(), 0.0));
    double so_far = 0;
    for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
      const auto count = static_cast<double>(histogram.counts[bin]);
      so_far += count;
      add_line(text(start, histogram.edge(bin), ',', histogram.edge(bin + 1), ',', histogram.counts[bin], ',',
                    count / total, ',', so_far / total, outliers));
    }
  }

  void add_regions(const std::string& start, const StoredTable& table) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      std::string line = start;
      for (std::size_t column = 0; column < table.columns(); ++column)
        line.append(column > 0 ? "," : "").append(Value::of_bits(table.type(column), table.bits(column)[row]).text());
      add_line(line);
    }
  }

  void add_line(const std::string& line) {
    lines_.append(line).push_back('\n');
    if (lines_.size() >= 1 << 18) output_.write(std::exchange(lines_, {}));
  }

  OutputFile& output_;
  const State& state_;
  std::size_t own_variables_;
  std::vector<const History*> results_;
  std::vector<std::string> titles_;
  std::vector<std::string> gaps_;  ///< the empty cells of each result
  Version now_;
  Mark start_;
  std::vector<Cell> cells_;
  std::string lines_;
};

}  // namespace

void ResultsTable::write(const Path& path, const State& state) {
  OutputFile output(path);
  const std::optional<Version> old = file_.resume(output);
  file_.commit(output, Writer(output, state, names_, own_variables_).write(old));
}

}  // namespace tessella::detail
