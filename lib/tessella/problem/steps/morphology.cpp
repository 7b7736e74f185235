#include <algorithm>

#include "tessella/morphology/detail/plan/plan.hpp"
#include "tessella/problem/detail/elements.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

Action plan_step(Setup& setup, Morph morph, const std::string& name) {
  const Node& keys = setup.keys;
  const FieldInfo in = setup.input();
  const Node& element = keys.at("element");
  Morphology what{morph, element_from(setup, element, in.grid), step_boundary(setup, in)};
  if (const Node* iterations = keys.find("iterations"))
    what.iterations = setup.fixed_whole(*iterations, 1, most_iterations);
  if (const Node* nan = keys.find("nan"))
    what.nan = static_cast<Nan>(nan->choice({"propagate", "skip"}, "a rule for NaN"));
  if (const Node* extent = keys.find("extent"))
    what.extent = static_cast<Extent>(extent->choice({"same", "valid"}, "an extent"));
  if (const Node* reflect = keys.find("reflect_element")) what.reflect_element = reflect->flag();

  const Node* boundary = keys.find("boundary");
  (boundary != nullptr ? *boundary : keys.at("input")).blame([&] { check_boundary(what, in.type); });
  return element.blame([&] {
    const Box3 box = result_box(what, in.grid.shape, in.grid.rank, in.type);
    const bool keeps_type = setup.kept_type(keys.at("output"), Type::int128) == in.type;
    const FieldInfo out =
        in.part(box).as(keeps_type ? in.type : result_type(what, in.grid.shape, in.grid.rank, in.type));
    // A window beside an ignored face may be empty, and a height may be infinite.
    const bool may_be_empty =
        has_rule(what.rules, Rule::ignore) && (what.element.footprint || !what.element.origin.empty());
    const auto is_infinite = [](long double height) { return std::isinf(height); };
    if (may_be_empty || (what.element.heights && std::ranges::any_of(what.element.heights->values, is_infinite)))
      setup.gaps = Gaps::any;
    setup.write(keys.at("output"), out);
    Job job = setup.job(in, out, name + " by " + element_text(what.element, in.grid.rank));
    if (what.element.kind == ElementSpec::Kind::paraboloid) job.partition = setup.partition(in.grid);
    if (job.partition || setup.comm().alone()) return action_of(plan_whole_morphology(job, what));

    const auto plan = [what](const Job& piece, const FaceRules& rules) mutable {
      what.rules = rules;
      return plan_morphology(piece, what);
    };
    const Index3 width = reading_width(what, in.grid.shape, in.grid.rank, in.type);
    const FaceRules rules = what.extent == Extent::valid ? FaceRules{} : what.rules;
    return action_of(setup.plan_local(job, in.grid, out.grid, {width, rules, plan, box.begin}));
  });
}

}  // namespace

void define_morphology(StepDefinitions& steps) {
  const std::vector<Key> keys = {
      input_key,
      output_key,
      {"element",
       "{box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}"},
      boundary_key,
      {"iterations", "how often each dilation or erosion is applied; default 1", false},
      {"nan", "propagate (default) or skip", false},
      {"extent", "same (default), or valid: only the cells whose window lies inside", false},
      {"reflect_element", "false makes a dilation read f[x + k], as OpenCV does; default true", false}};
  const auto define = [&](const std::string& name, Morph morph, const char* summary, int key_count) {
    steps.push_back({name, summary, {keys.begin(), keys.begin() + key_count}, [=](Setup& setup) {
                       return plan_step(setup, morph, name);
                     }});
  };
  define("dilate", Morph::dilate, "the greatest of the cells under an element, plus its heights", 8);
  define("erode", Morph::erode, "the least of the cells under an element, less its heights", 8);
  define("opening", Morph::opening, "the dilation of the erosion", 6);
  define("closing", Morph::closing, "the erosion of the dilation", 6);
  define("gradient", Morph::gradient, "the dilation less the erosion", 6);
  define("white_tophat", Morph::white_tophat, "the input less its opening", 6);
  define("black_tophat", Morph::black_tophat, "the closing less the input", 6);
  define("median", Morph::median, "the median of the cells under a flat element", 4);
}

}  // namespace tessella::detail
