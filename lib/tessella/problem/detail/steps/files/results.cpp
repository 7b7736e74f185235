#include "tessella/problem/detail/steps/files/results.hpp"

#include <algorithm>

#include "tessella/io/detail/stack/file_set.hpp"

namespace tessella::detail {
namespace {

using Variables = std::vector<std::pair<std::string_view, double>>;

constexpr std::size_t most_curves = 1000;

class ResultsPlotter {
 public:
  ResultsPlotter(const State& state, Plot& plot, bool names_results)
      : state_(state), plot_(plot), names_results_(names_results) {}

  void add(const Scalar& result) {
    const History& history = result.history;
    const bool only_latest = result.kind == Scalar::Kind::histogram && state_.step();
    for (std::size_t number = only_latest ? history.size() - 1 : first_of_this_pass(history); number < history.size();
         ++number)
      add_value(result.name, history.value(number), variables_of(history.pass(number)));
  }

  /// A number from outside all loops is a level line beside histories, and else a point over its name.
  void finish() {
    ValueRange span = ValueRange::none();
    for (const Curve& curve : plot_.curves) {
      for (const double x : curve.x) span.take(x);
    }
    for (const auto& [name, value] : constants_) {
      if (span.empty() || !plot_.categories.empty()) {
        add_point(span.empty() ? "" : name, category(name, name), value);
      } else {
        plot_.curves.push_back({name, {span.low, span.high}, {value, value}});
      }
    }
    if (plot_.x_label.empty()) plot_.x_label = x_label_;
  }

 private:
  /// An evolve's passes have both `step` and `t`, of which a plot shows the time.
  Variables variables_of(Index pass) const {
    Variables variables = state_.passes.variables(pass);
    for (std::size_t i = variables.size(); i-- > 1;) {
      if (state_.time >= 0 && variables[i].first == "t" && variables[i - 1].first == "step")
        variables.erase(variables.begin() + static_cast<Index>(--i));
    }
    return variables;
  }

  /// Inside a `for`, a figure shows what this pass has made, if that is a histogram or a history of its own.
  std::size_t first_of_this_pass(const History& history) {
    Variables open;
    for (const Loop& loop : state_.loops) {
      if (!loop.repeats()) open.emplace_back("", state_.scalar_value(loop.variable));
      if (loop.repeats()) break;
    }
    const bool is_histogram = history.last().histogram.has_value();
    shared_ = lesser(open.size(),
                     greater<std::size_t>(variables_of(history.pass(history.size() - 1)).size(), is_histogram ? 0 : 1) -
                         (is_histogram ? 0 : 1));
    const auto is_of_this_pass = [&](std::size_t number) {
      const Variables made = variables_of(history.pass(number));
      return made.size() >= shared_ &&
             std::equal(open.begin(), open.begin() + static_cast<Index>(shared_), made.begin(),
                        [](const auto& a, const auto& b) { return a.second == b.second; });
    };
    std::size_t first = shared_ == 0 ? 0 : history.size() - 1;
    while (first > 0 && is_of_this_pass(first - 1)) --first;
    return first;
  }

  const std::string& file_of(double number) const { return state_.batches->names.at(static_cast<std::size_t>(number)); }

  /// The bare name, unless it is that of a file beside it in the batch.
  std::string file_label(double number) const {
    const std::string bare = bare_name(file_of(number));
    const bool is_shared =
        (number > 0 && bare_name(file_of(number - 1)) == bare) || bare_name(file_of(number + 1)) == bare;
    return is_shared ? file_of(number) : bare;
  }

  std::string curve_name(const std::string& result, const Variables& outer) const {
    std::vector<std::string> words(names_results_ ? 1 : 0, result);
    for (const auto& [name, value] : std::span(outer).subspan(lesser(shared_, outer.size())))
      words.push_back(Passes::is_file_variable(name) ? file_label(value)
                                                     : text(name, " = ", typeset(rounded(value, 6))));
    return joined(words);
  }

  double category(const std::string& key, const std::string& label) {
    const auto [found, is_new] = categories_.try_emplace(key, plot_.categories.size());
    if (is_new) plot_.categories.push_back(label);
    return static_cast<double>(found->second);
  }

  Curve& curve(const std::string& name) {
    const auto [found, is_new] = curves_.try_emplace(name, plot_.curves.size());
    if (is_new && plot_.curves.size() == most_curves)
      fail("a plot has at most ", most_curves, " curves; draw one in each pass of the outer loop");
    if (is_new) plot_.curves.push_back({name});
    return plot_.curves[found->second];
  }

  void add_point(const std::string& name, double x, double y) {
    Curve& to = curve(name);
    to.x.push_back(x);
    to.y.push_back(y);
  }

  void add_value(const std::string& result, const Value& value, Variables variables) {
    if (const auto& bins = value.histogram) {
      Curve& to = curve(curve_name(result, variables));
      to.y.assign(bins->counts.begin(), bins->counts.end());
      to.x.resize(bins->edge_bits.size());
      for (std::size_t edge = 0; edge < to.x.size(); ++edge) to.x[edge] = bins->edge(edge);
      return;
    }
    const std::vector<double> numbers = value.table ? value.table->point_values() : std::vector{value.number};
    if (variables.empty() && value.table) {
      x_label_ = "point";
      for (std::size_t point = 0; point < numbers.size(); ++point)
        add_point(result, static_cast<double>(point), numbers[point]);
      return;
    }
    if (variables.empty()) return void(constants_.emplace_back(result, numbers[0]));
    auto [variable, x] = variables.back();
    variables.pop_back();
    const bool is_file = Passes::is_file_variable(variable);
    if (is_file) x = category(file_of(x), file_label(x));
    if (!variable_.empty() && variable != variable_)
      fail("a plot has one horizontal axis, but these results are made in loops over '", variable_, "' and over '",
           variable, "'");
    variable_ = variable;
    x_label_ = is_file ? "" : variable;
    for (std::size_t point = 0; point < numbers.size(); ++point) {
      const std::string name = curve_name(result, variables);
      add_point(value.table ? text(name, name.empty() ? "" : ", ", "point ", point) : name, x, numbers[point]);
    }
  }

  const State& state_;
  Plot& plot_;
  bool names_results_;
  std::size_t shared_ = 0;  ///< the outer variables that all of a result's curves have in common
  std::string variable_, x_label_;
  std::map<std::string, std::size_t> curves_, categories_;
  std::vector<std::pair<std::string, double>> constants_;
};

}  // namespace

std::vector<std::pair<Word, const Scalar*>> listed_results(const Planner& planner) {
  const State& state = planner.state;
  const auto& listed = planner.keys.at<WordList>("results");
  if (listed.items.empty()) listed.fail("this lists no result");
  std::vector<std::pair<Word, const Scalar*>> results;
  for (const Word& item : listed.items) {
    const auto found = state.find(item.word);
    if (!found && planner.space().can_run()) continue;
    if (!found) item.fail(not_found("result", item.word, state.all_names()));
    if (found->is_field || state.scalars[found->number].kind < Scalar::Kind::result)
      item.fail("'", item.word, "' is ", state.describe(*found), ", not a result");
    results.emplace_back(item, &state.scalars[found->number]);
  }
  return results;
}

void plot_results(const State& state, const std::vector<std::string>& names, Plot& plot) {
  ResultsPlotter plotter(state, plot, names.size() > 1);
  for (const std::string& name : names) {
    if (const auto found = state.find(name); found && !state.scalars[found->number].history.empty())
      plotter.add(state.scalars[found->number]);
  }
  const bool counts = std::ranges::any_of(plot.curves, &Curve::is_histogram);
  if (counts && plot.x_label.empty() && names.size() == 1) plot.x_label = names[0];
  if (plot.y_label.empty()) plot.y_label = counts ? "count" : (names.size() == 1 ? names[0] : "");
  plotter.finish();
}

}  // namespace tessella::detail
