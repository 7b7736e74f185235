#include "tessella/io/detail/preview/preview.hpp"

#include "tessella/distributed/detail/shared_files.hpp"
#include "tessella/problem/detail/file_name.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

std::optional<ValueRange> given_range(Setup& setup) {
  const Node* range = setup.keys.find("range");
  if (range == nullptr) return std::nullopt;
  const auto [low, high] = range_from(setup, *range);
  return ValueRange{low, high};
}

Action plan_preview(Setup& setup) {
  const Grid grid = setup.input("field").grid;
  FileName name(setup, setup.keys.at("file"));
  name.guard(setup, [&context = setup.context](const Path& path) { require_replaceable(context, path); });
  Spacing spacing = grid.spacing;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.known[axis] == Known::unknown) spacing[axis] = grid.spacing[grid.known[2] == Known::stated ? 2 : 1];
  }
  if (lower_case(name.example(setup.state).extension().string()) != ".png")
    setup.keys.at("file").fail("a preview is a PNG, so the file's name ends in .png");
  const auto draw = [name, spacing, range = given_range(setup),
                     shares = setup.distribution(grid)](const StepArguments& call) {
    const Path path = name.claim(call.state);
    with_path(path, [&] {
      through_first_rank(shares, call.in[0], [&](Transfer& from) {
        OutputFile output(path);
        write_preview(output, from, spacing, range);
        output.commit();
      });
    });
  };
  return {draw, "png"};
}

}  // namespace

void define_preview(StepDefinitions& steps) {
  steps.push_back({"preview",
                   "draw a field as a PNG: a line, an image, or a volume's three middle slices",
                   {{"field", "the field to draw"},
                    file_key,
                    {"range", "[low, high] of the colours; default: that of the cells shown", false},
                    every_key},
                   plan_preview,
                   true});
}

}  // namespace tessella::detail
