#include "tessella/arrays/detail/copy.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

Action plan_crop(Setup& setup) {
  const FieldInfo in = setup.input();
  const int rank = in.grid.rank;
  Box3 box = in.grid.box();
  const auto read_corner = [&](const char* key, Index3& corner) {
    const Node* given = setup.keys.find(key);
    if (given == nullptr) return;
    int axis = 3 - rank;
    per_axis(*given, rank, 0, [&](const Node& node) {
      corner[axis] = setup.fixed_whole(node, 0, longest_axis);
      if (corner[axis] > in.grid.shape[axis])
        node.fail("'", key, "' is ", corner[axis], " here, but the field has shape ", shape_text(in.grid.shape, rank));
      return ++axis;
    });
  };
  read_corner("from", box.begin);
  read_corner("to", box.end);
  if (box.empty())
    fail("the crop from ", shape_text(box.begin, rank), " to ", shape_text(box.end, rank),
         " is empty; 'to' is exclusive");

  const Node& output = setup.keys.at("output");
  const FieldInfo out = in.part(box).as(setup.kept_type(output, in.type));
  setup.write(output, out);
  if (!setup.comm().alone()) {
    const Split split = setup.distribution(out.grid).split;
    const auto wanted = [&](int part) {
      return Box3{split.subdomain(part).begin + box.begin, split.subdomain(part).end + box.begin};
    };
    return {[box, exchange = setup.distribution(in.grid).to_boxes(wanted, split.order)](const StepArguments& call) {
              exchange.run(call.in[0], call.out[0].moved_to(call.out[0].box.begin + box.begin));
            },
            "rows"};
  }
  return {[box, space = setup.space(), tile = setup.job(in, out, "crop").tile](const StepArguments& call) {
            copy_cells(space, call.in[0].piece(box), call.out[0], tile);
          },
          "rows"};
}

}  // namespace

void define_crop(StepDefinitions& steps) {
  steps.push_back({"crop",
                   "keep a box of cells, at their positions",
                   {input_key,
                    output_key,
                    {"from", "its first cell; default 0", false},
                    {"to", "its end, exclusive; default: the shape", false}},
                   plan_crop});
}

}  // namespace tessella::detail
