#include "tessella/io/detail/preview/preview.hpp"

#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

StepWork plan_preview(StepSetup& setup) {
  Planner& planner = setup.planner();
  const Grid grid = planner.input("field").grid;
  const FileName name = planner.file_name();
  if (lower_case(name.path(planner.state, FileName::Unknown::zero).extension().string()) != ".png")
    setup.refuse("file", "a preview is a PNG, so the file's name ends in .png");
  planner.contract.output = {name, FileOutput::Kind::whole, "a preview of '" + setup.word("field") + "'",
                             setup.flag("overwrite"), planner.replacement_check()};
  Spacing spacing = grid.spacing;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.known[axis] == Known::unknown) spacing[axis] = grid.spacing[grid.known[2] == Known::stated ? 2 : 1];
  }
  std::optional<ValueRange> range;
  if (const auto* given = planner.keys.find<NumberList>("range")) {
    const auto [low, high] = range_from(planner, *given);
    range = {low, high};
  }
  setup.set_algorithm("png");
  return [spacing, range, cut = planner.distribution(grid)](const StepArguments& call) {
    with_path(*call.file, [&] {
      through_first_rank(cut, call.in[0], [&](Transfer& from) {
        OutputFile output(*call.file);
        write_preview(output, from, spacing, range);
        output.commit();
      });
    });
  };
}

}  // namespace

StepKinds preview_steps() {
  return {{.name = "preview",
           .summary = "draw a field as a PNG: a line, an image, or a volume's three middle slices",
           .keys = {{"field", "the field to draw", true, KeyType::input},
                    file_key,
                    {"range", "[low, high] of the colours; default: that of the cells shown", false, KeyType::numbers},
                    {"overwrite", "true lets it replace an input, a read-only file or another output", false,
                     KeyType::flag},
                    every_key},
           .plan = plan_preview,
           .traits = {.has_effects = true}}};
}

}  // namespace tessella::detail
