#include <algorithm>

#include "tessella/io/detail/preview/picture.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/report/results_plot.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/steps/files/listed_results.hpp"

namespace tessella::detail {
namespace {

void refuse_keys(const Keys& keys, std::initializer_list<const char*> unused, const char* figure) {
  for (const char* key : unused) {
    if (keys.has(key)) keys.entry(key).key.fail("'", key, "' has no use in ", figure);
  }
}

/// The text of a key, with the values of the names in it.
class Caption {
 public:
  Caption(const Planner& planner, const char* key, std::string otherwise = {}) : otherwise_(std::move(otherwise)) {
    if (const auto* given = planner.keys.find<FilePattern>(key)) given_.emplace(planner.state, *given, Path());
  }
  std::string operator()(const State& state) const { return given_ ? given_->as_caption(state) : otherwise_; }

 private:
  std::optional<FileName> given_;
  std::string otherwise_;
};

std::optional<ValueRange> range_under(Planner& planner, const char* key) {
  const auto* given = planner.keys.find<NumberList>(key);
  if (given == nullptr) return std::nullopt;
  const auto [low, high] = range_from(planner, *given);
  return ValueRange{low, high};
}

/// Gives a plot without curves.
std::function<Plot(const State&)> plan_axes(StepSetup& setup, const std::string& x_label, const std::string& y_label) {
  Planner& planner = setup.planner();
  const auto range = range_under(planner, "range");
  const bool logarithmic = setup.flag("log");
  if (logarithmic && range && setup.numbers("range")[0] <= 0)
    setup.refuse("range", "a logarithmic axis has only values above 0");
  return [=, title = Caption(planner, "title"), x = Caption(planner, "x_label", x_label),
          y = Caption(planner, "label", y_label)](const State& state) {
    return Plot{title(state), x(state), y(state), {}, {}, range, logarithmic};
  };
}

void require_one_axis(const std::vector<std::pair<Word, const Scalar*>>& results) {
  std::string variable;
  for (const auto& [name, result] : results) {
    const bool is_histogram = result->kind == Scalar::Kind::histogram;
    if (result->kind == Scalar::Kind::table)
      name.fail("'", name.word, "' is a table; plot the histogram of a column, such as ", name.word, ".",
                result->header.names().back());
    if (is_histogram != (results[0].second->kind == Scalar::Kind::histogram))
      name.fail("a plot has histograms or numbers, but not both");
    if (is_histogram || result->made_over.empty()) continue;
    if (!variable.empty() && variable != result->made_over)
      name.fail("a plot has one horizontal axis, but these results are made in loops over '", variable, "' and over '",
                result->made_over, "'");
    variable = result->made_over;
  }
}

/// What those of the results that are histograms count.
std::string counted_by(const Model& model, const std::vector<std::string>& results) {
  std::set<std::string> inputs;
  for (const Step* step : model.all_steps) {
    const Word* name = step->name.word == "histogram" ? step->keys.find<Word>("name") : nullptr;
    if (name != nullptr && step->keys.has("input") && std::ranges::count(results, name->word) > 0)
      inputs.insert(step->keys.word("input").word);
  }
  return joined({inputs.begin(), inputs.end()});
}

StepWork plan_results(StepSetup& setup) {
  Planner& planner = setup.planner();
  refuse_keys(planner.keys, {"colours", "outline", "contrast", "at", "across", "where", "over"}, "a plot of results");
  const auto results = listed_results(planner);
  if (!planner.space().can_run()) require_one_axis(results);
  const std::vector<std::string> names = setup.words("results");
  return [axes = plan_axes(setup, counted_by(planner.context.model, names), ""), names,
          comm = planner.context.comm()](const StepArguments& call) {
    comm.on_first_rank([&] {
      Plot plot = axes(call.state);
      plot_results(call.state, names, plot);
      with_path(*call.file, [&] { write_plot(*call.file, plot); });
    });
  };
}

using Drawing = std::function<void(const StepArguments&, const Layers&)>;

Drawing plan_profile(StepSetup& setup, const Grid& grid) {
  refuse_keys(setup.planner().keys, {"colours", "outline", "contrast", "at", "across", "over"},
              "the plot of a 1-D field");
  const std::string unit = grid.known[2] == Known::stated ? typeset_unit(grid.unit) : "cells";
  return [grid, axes = plan_axes(setup, unit.empty() ? "x" : "x (" + unit + ")", setup.word("field"))](
             const StepArguments& call, const Layers& layers) {
    Plot plot = axes(call.state);
    plot.curves = {profile_of(layers, grid)};
    write_plot(*call.file, plot);
  };
}

std::vector<Cut> slices_of(Planner& planner, const Grid& grid) {
  constexpr std::size_t most_slices = 6;
  if (grid.rank < 3) {
    refuse_keys(planner.keys, {"at", "across"}, "the picture of an image, which has no slices");
    return {{0, 0}};
  }
  std::vector<int> axes{0, 1, 2};
  const auto* at = planner.keys.find<NumberList>("at");
  if (const auto* across = planner.keys.find<WordList>("across")) {
    axes.clear();
    for (const Word& name : across->items) axes.push_back(axis_named(name, 3));
    if (axes.size() == 1 && at != nullptr) axes.resize(at->items.size(), int{axes[0]});
    if (axes.empty() || axes.size() > most_slices)
      across->fail("a preview has 1 to ", most_slices, " slices, but this gives ", axes.size());
  }
  if (at != nullptr && at->is_list && at->items.size() != axes.size())
    at->fail("expected an index for each of the ", axes.size(), " slices, but this lists ", at->items.size());
  std::vector<Cut> cuts;
  for (const int axis : axes) {
    const Index length = grid.shape[axis];
    cuts.push_back(
        {axis, at == nullptr ? length / 2 : planner.whole(at->items[at->is_list ? cuts.size() : 0], 0, length - 1)});
  }
  return cuts;
}

Drawing plan_picture(StepSetup& setup, const Grid& grid) {
  Planner& planner = setup.planner();
  refuse_keys(planner.keys, {"log", "x_label"}, "the picture of an image or a volume");
  Picture picture{
      .calibration = grid, .range = range_under(planner, "range"), .percentiles = range_under(planner, "contrast")};
  if (setup.has("colours")) {
    const int colours = setup.word("colours") == "gray"
                            ? 1
                            : setup.choice("colours", {"viridis", "grey", "labels"}, "a set of colours");
    picture.colours = static_cast<Picture::Colours>(colours);
  }
  if (picture.colours == Picture::Colours::labels)
    refuse_keys(planner.keys, {"range", "contrast"}, "a picture of labels");
  if (picture.range && picture.percentiles)
    setup.refuse("contrast", "a preview has a 'range' or a 'contrast', but this has both");
  for (const double percent : picture.percentiles ? setup.numbers("contrast") : std::vector<double>()) {
    if (percent < 0 || percent > 100)
      setup.refuse("contrast", text("percentiles run from 0 to 100, but this has ", percent));
  }
  picture.cuts = slices_of(planner, grid);
  return [picture, title = Caption(planner, "title"), label = Caption(planner, "label", setup.word("field"))](
             const StepArguments& call, const Layers& layers) {
    Picture captioned = picture;
    captioned.title = title(call.state);
    captioned.label = label(call.state);
    write_picture(*call.file, layers, captioned);
  };
}

/// The step's `where`, which it evaluates into its workspace.
class Mask {
 public:
  Mask(Planner& planner, const Grid& grid) {
    FieldFormula formula = bind_formula(planner, planner.keys.at<Formula>("where"), {}, grid);
    formula.info.type = Type::boolean;
    settle_precision(planner, formula);
    kernel_ = std::make_shared<FormulaKernel>(planner, std::vector{formula});
    geometry_ = planner.context.geometry(formula.info);
    planner.contract.workspace = aligned(geometry_.bytes() + 1) + kernel_->workspace_bytes();
  }

  Array operator()(const StepArguments& call) const {
    const Array cells = geometry_.with_data(call.workspace);
    kernel_->run(call, {.out = {&cells, 1}, .workspace = call.workspace + aligned(cells.bytes() + 1)});
    return cells;
  }

 private:
  std::shared_ptr<FormulaKernel> kernel_;
  Array geometry_;
};

StepWork plan_field(StepSetup& setup) {
  Planner& planner = setup.planner();
  const Grid grid = planner.input("field").grid;
  const Drawing draw = grid.rank == 1 ? plan_profile(setup, grid) : plan_picture(setup, grid);
  std::vector<Transfer * Layers::*> roles{&Layers::field};
  for (const auto& [key, role] : {std::pair("outline", &Layers::outline), std::pair("over", &Layers::over)}) {
    if (!setup.has(key)) continue;
    const FieldInfo other = planner.input(key);
    if (other.grid.rank != grid.rank || other.grid.shape != grid.shape)
      setup.refuse(key, text("'", setup.word(key), "' is ", other.text(), ", but '", setup.word("field"),
                             "' has shape ", shape_text(grid.shape, grid.rank)));
    if (other.grid.mirrors(grid))
      setup.refuse(key, text("'", setup.word(key), "' and '", setup.word("field"), "' run in opposite directions"));
    roles.push_back(role);
  }
  const auto mask = setup.has("where") ? std::optional(Mask(planner, grid)) : std::nullopt;
  return [=, cut = planner.distribution(grid)](const StepArguments& call) {
    std::vector<Array> blocks(call.in.begin(), call.in.begin() + std::ssize(roles));
    if (mask) blocks.push_back((*mask)(call));
    with_path(*call.file, [&] {
      through_first_rank(std::vector(blocks.size(), cut), blocks, [&](std::span<Transfer> wholes) {
        Layers layers{.field = nullptr, .where = mask ? &wholes.back() : nullptr};
        for (std::size_t i = 0; i < roles.size(); ++i) layers.*roles[i] = &wholes[i];
        draw(call, layers);
      });
    });
  };
}

StepWork plan_preview(StepSetup& setup) {
  Planner& planner = setup.planner();
  if (setup.has("field") == setup.has("results")) fail("preview needs either 'field' or 'results'");
  StepWork work = setup.has("field") ? plan_field(setup) : plan_results(setup);
  const FileName name = planner.file_name();
  if (extension_of(name.path(planner.state, FileName::Unknown::zero)) != ".png")
    setup.refuse("file", "a preview is a PNG, so the file's name ends in .png");
  planner.contract.output = {
      name, FileOutput::Kind::whole,
      "a preview of '" + (setup.has("field") ? setup.word("field") : joined(setup.words("results"), "', '")) + "'",
      setup.flag("overwrite"), planner.replacement_check()};
  setup.set_algorithm("png");
  return work;
}

}  // namespace

StepKinds preview_steps() {
  using enum KeyType;
  return {
      {.name = "preview",
       .summary = "draw a figure as a PNG: an image, slices of a volume, or a plot of a 1-D field or of results",
       .keys = {{"field", "the field to draw", false, input},
                {"results", "in its place: histograms, or numbers over their loop's variable", false, words},
                file_key,
                {"colours", "viridis (default), grey or labels", false, word},
                {"range", "[low, high] of the colours or the vertical axis; default: that of what is shown", false,
                 numbers},
                {"contrast", "in its place: two percentiles of the cells shown, such as [1, 99]", false, numbers},
                {"at", "the indices of a volume's slices, [z, y, x]; default: the middle ones", false, numbers},
                {"across", "the axis that each slice lies across, or one for all; default [z, y, x]", false, words},
                {"outline", "a field of labels or a mask, whose borders are drawn", false, input},
                {"where", "a condition that picks the cells to colour", false, formula},
                {"over", "a field to show in grey wherever no cell is coloured", false, input},
                {"title", "above the figure; {name} stands for a value, as in a file's name", false, file},
                {"label", "of the colour bar or the vertical axis; default: the name of what is drawn", false, file},
                {"x_label", "of a plot's horizontal axis", false, file},
                {"log", "true makes a plot's vertical axis logarithmic", false, flag},
                {"overwrite", "true lets it replace an input, a read-only file or another output", false, flag},
                every_key},
       .plan = plan_preview,
       .traits = {.has_effects = true}}};
}

}  // namespace tessella::detail
