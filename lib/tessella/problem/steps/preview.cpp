#include "tessella/io/detail/preview.hpp"

#include "tessella/problem/detail/file_name.hpp"

namespace tessella::detail {
namespace {

std::optional<ValueRange> given_range(Setup& setup) {
  const Node* range = setup.keys.find("range");
  if (range == nullptr) return std::nullopt;
  if (range->list("[low, high]").size() != 2)
    range->fail("a range is [low, high], but this has ", range->items.size(), " values");
  const auto low = static_cast<double>(setup.number(range->items[0], -1e30));
  const auto high = static_cast<double>(setup.number(range->items[1], std::max(low, 1e30)));
  if (!(low <= high) || std::isinf(low) || std::isinf(high))
    range->fail("a range is finite and rises, but this runs from ", low, " to ", high);
  return ValueRange{low, high};
}

Action plan_preview(Setup& setup) {
  const Spacing spacing = setup.input("field").grid.spacing;
  const FileName name(setup, setup.keys.at("file"));
  if (lower_case(name.example(setup.state).extension().string()) != ".png")
    setup.keys.at("file").fail("a preview is a PNG, so the file's name ends in .png");
  return {[name, spacing, range = given_range(setup), space = setup.space()](const StepArguments& call) {
            const Path path = name(call.state);
            with_path(path, [&] {
              OutputFile output(path);
              Transfer from(space, call.in[0]);
              write_preview(output, from, spacing, range);
              output.commit();
            });
          },
          "png"};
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
