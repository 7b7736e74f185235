#include "tessella/problem/detail/report/results_plot.hpp"

#include <algorithm>

#include "tessella/io/detail/stack/file_set.hpp"

namespace tessella::detail {
namespace {

using Variables = std::vector<std::pair<std::string_view, double>>;

constexpr std::size_t most_curves = 1000;

/// Short names that tell the files of a list apart: their bare names, else their folders' names, else their paths.
std::vector<std::string> labels_of(const std::vector<std::string>& paths) {
  std::vector<std::string> labels(paths.size());
  const auto serves = [&](const auto& label_of) {
    std::ranges::transform(paths, labels.begin(), label_of);
    return std::set(labels.begin(), labels.end()).size() == labels.size();
  };
  const auto folder_of = [](const Path& path) { return path.parent_path().filename().string(); };
  const auto with_folder = [&](const Path& path) { return (Path(folder_of(path)) / bare_name(path)).string(); };
  return serves(bare_name) || serves(folder_of) || serves(with_folder) ? labels : paths;
}

class ResultsPlotter {
 public:
  ResultsPlotter(const State& state, Plot& plot, bool names_results)
      : state_(state), plot_(plot), names_results_(names_results) {}

  void add(const Scalar& result) {
    const History& history = result.history;
    const State::Recent recent = values_to_draw(result);
    for (std::size_t number = recent.first; number < history.size(); ++number)
      add_value(result.name, history.value(number), variables_of(history.pass(number), recent.shared));
  }

  /// A number from outside all loops is a level line beside histories, and else a point over its name.
  void finish() {
    ValueRange span = ValueRange::none();
    for (const Curve& curve : plot_.curves) {
      for (const double x : curve.x) span.take(x);
    }
    for (const auto& [name, value] : constants_) {
      if (span.empty() || !plot_.categories.empty()) {
        add_point(curve(span.empty() ? "" : name, {}), category(name, name), value);
      } else {
        plot_.curves.push_back({name, {span.low, span.high}, {value, value}});
      }
    }
    if (plot_.x_label.empty()) plot_.x_label = x_label_;
  }

 private:
  /// An evolve's passes have both `step` and `t`, of which a plot shows the time.
  bool counts_time_steps(const Variables& all, std::size_t place) const {
    return state_.time >= 0 && place + 1 < all.size() && all[place].first == "step" && all[place + 1].first == "t";
  }

  State::Recent values_to_draw(const Scalar& result) const {
    const History& history = result.history;
    const Variables latest = state_.passes.variables(history.pass(history.size() - 1));
    const std::size_t depth = latest.size();
    if (result.kind == Scalar::Kind::histogram)
      return state_.step() ? State::Recent{history.size() - 1, depth} : state_.recent_values(history, depth);
    const std::size_t along_x = depth > 1 && counts_time_steps(latest, depth - 2) ? 2 : lesser<std::size_t>(depth, 1);
    return state_.recent_values(history, depth - along_x);
  }

  /// Without the `shared` outer ones.
  Variables variables_of(Index pass, std::size_t shared) const {
    Variables own;
    const Variables all = state_.passes.variables(pass);
    for (std::size_t i = shared; i < all.size(); ++i) {
      if (!counts_time_steps(all, i)) own.push_back(all[i]);
    }
    return own;
  }

  const std::string& file_label(double value) {
    const auto number = static_cast<std::size_t>(value);
    const std::deque<std::string>& names = state_.batches->names;
    for (std::size_t first = file_labels_.size(); first <= number; first = file_labels_.size()) {
      const auto begin = names.begin() + static_cast<Index>(first);
      std::ranges::copy(labels_of({begin, std::find(begin, names.end(), "")}), std::back_inserter(file_labels_));
      file_labels_.emplace_back();
    }
    return file_labels_[number];
  }

  double category(const std::string& key, const std::string& label) {
    const auto [found, is_new] = categories_.try_emplace(key, plot_.categories.size());
    if (is_new) plot_.categories.push_back(label);
    return static_cast<double>(found->second);
  }

  /// Of a result, or one of its points, in a pass of the outer loops.
  Curve& curve(const std::string& result, const Variables& outer, std::optional<std::size_t> point = {}) {
    const auto [found, is_new] = curves_.try_emplace({result, outer, point}, plot_.curves.size());
    if (!is_new) return plot_.curves[found->second];
    if (plot_.curves.size() == most_curves)
      fail("a plot has at most ", most_curves, " curves; draw one in each pass of the outer loop");
    std::vector<std::string> words(names_results_ ? 1 : 0, result);
    for (const auto& [name, value] : outer)
      words.push_back(Passes::is_file_variable(name) ? file_label(value)
                                                     : text(name, " = ", typeset(rounded(value, 10))));
    if (point) words.push_back(text("point ", *point));
    return plot_.curves.emplace_back(Curve{joined(words)});
  }

  static void add_point(Curve& to, double x, double y) {
    to.x.push_back(x);
    to.y.push_back(y);
  }

  void add_value(const std::string& result, const Value& value, Variables variables) {
    if (const auto& bins = value.histogram) {
      Curve& to = curve(result, variables);
      to.y.assign(bins->counts.begin(), bins->counts.end());
      to.x.resize(bins->edge_bits.size());
      for (std::size_t edge = 0; edge < to.x.size(); ++edge) to.x[edge] = bins->edge(edge);
      return;
    }
    const std::vector<double> numbers = value.table ? value.table->point_values() : std::vector{value.number};
    if (variables.empty() && !value.table) return void(constants_.emplace_back(result, numbers[0]));
    if (variables.empty()) {
      x_label_ = "point";
      for (std::size_t point = 0; point < numbers.size(); ++point)
        add_point(curve(result, {}), static_cast<double>(point), numbers[point]);
      return;
    }
    auto [variable, x] = variables.back();
    variables.pop_back();
    const bool is_file = Passes::is_file_variable(variable);
    if (is_file) x = category(state_.batches->names.at(static_cast<std::size_t>(x)), file_label(x));
    x_label_ = is_file ? "" : variable;
    for (std::size_t point = 0; point < numbers.size(); ++point)
      add_point(curve(result, variables, value.table ? std::optional(point) : std::nullopt), x, numbers[point]);
  }

  const State& state_;
  Plot& plot_;
  bool names_results_;
  std::string x_label_;
  std::vector<std::string> file_labels_;  ///< as far as they have been needed
  std::map<std::tuple<std::string, Variables, std::optional<std::size_t>>, std::size_t> curves_;
  std::map<std::string, std::size_t> categories_;
  std::vector<std::pair<std::string, double>> constants_;
};

}  // namespace

void plot_results(const State& state, const std::vector<std::string>& names, Plot& plot) {
  ResultsPlotter plotter(state, plot, names.size() > 1);
  for (const std::string& name : names) {
    if (const auto found = state.find(name); found && !state.scalars[found->number].history.empty())
      plotter.add(state.scalars[found->number]);
  }
  if (plot.y_label.empty())
    plot.y_label = std::ranges::any_of(plot.curves, &Curve::is_histogram) ? "count" : joined(names);
  plotter.finish();
}

}  // namespace tessella::detail
