#include <algorithm>

#include "tessella/morphology/detail/plan/plan.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/steps/elements.hpp"

namespace tessella::detail {
namespace {

using Kind = ElementSpec::Kind;

/// What of an element decides the speed.
std::string element_text(const ElementSpec& spec, int rank) {
  if (spec.kind == Kind::cells)
    return (spec.heights ? "heights " : "footprint ") +
           shape_text((spec.heights ? spec.heights : spec.footprint)->shape, rank);
  return element_kinds()[static_cast<int>(spec.kind)] + " " +
         numbers_text(spec.size.padded(rank, 0, "the element"), rank);
}

Morphology morphology_of(StepSetup& setup, Morph morph, const FieldInfo& in) {
  Planner& planner = setup.planner();
  const Keys& keys = planner.keys;
  Morphology what{morph, element_on(planner, in.grid), step_boundary(planner, in)};
  if (setup.has("iterations"))
    what.iterations = planner.fixed_whole(keys.at<Formula>("iterations"), 1, most_iterations);
  if (setup.has("nan")) what.nan = static_cast<Nan>(setup.choice("nan", {"propagate", "skip"}, "a rule for NaN"));
  if (setup.has("extent")) what.extent = static_cast<Extent>(setup.choice("extent", {"same", "valid"}, "an extent"));
  if (setup.has("reflect_element")) what.reflect_element = setup.flag("reflect_element");
  if (setup.has("q")) {
    what.percentile = static_cast<double>(planner.number(keys.at<Formula>("q")).value_or(50));
    keys.place("q").blame([&] { check_percentile(what.percentile); });
  }
  keys.place(setup.has("boundary") ? "boundary" : "input").blame([&] { check_boundary(what, in.type); });
  return what;
}

/// A window beside an ignored face may be empty, and a height may be infinite.
bool may_give_infinities(const Morphology& what) {
  const ElementSpec& element = what.element;
  const auto is_infinite = [](long double height) { return std::isinf(height); };
  return (has_rule(what.rules, Rule::ignore) && (element.footprint || !element.origin.empty())) ||
         (element.heights && std::ranges::any_of(element.heights->values, is_infinite));
}

OperationPtr operation_for(Planner& planner, const std::string& name, const Morphology& what, const FieldInfo& in) {
  const Box3 box = result_box(what, in.grid.shape, in.grid.rank, in.type);
  const bool keeps_type = planner.declared_type("output") == in.type;
  FieldInfo out = in.part(box).as(keeps_type ? in.type : result_type(what, in.grid.shape, in.grid.rank, in.type));
  out.whole_bits = in.whole_bits;  // for heights and differences a guess, which at worst widens later arithmetic
  if (may_give_infinities(what)) planner.gaps = Gaps::any;
  planner.output(out);
  const Job job = planner.job(in, out, name + " by " + element_text(what.element, in.grid.rank));
  if (what.element.kind == Kind::paraboloid) return plan_morphology(job, what);

  const Halo halo = halo_of(reading_width(what, in.grid.shape, in.grid.rank, in.type),
                            make_edges(what.extent == Extent::valid ? FaceRules{} : what.rules, job.shape));
  return plan_local(job, planner.distribution(out.grid), halo, box.begin,
                    [&](const Job& piece) { return plan_morphology(piece, what); });
}

StepWork plan_window_step(Morph morph, const std::string& name, StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const Morphology what = morphology_of(setup, morph, in);
  return planner.work_of(planner.keys.place("element").blame([&] { return operation_for(planner, name, what, in); }));
}

}  // namespace

StepKinds morphology_steps() {
  const std::vector<StepKey> keys = {
      input_key,
      output_key,
      {"element",
       "{box: n}, {ball: r}, {diamond: r}, {footprint: ...}, {heights: ...}, {rolling_ball: r} or {paraboloid: a}",
       true, KeyType::element},
      boundary_key,
      {"iterations", "how often each dilation or erosion is applied; default 1", false, KeyType::formula},
      {"nan", "propagate (default) or skip", false, KeyType::word},
      {"extent", "same (default), or valid: only the cells whose window lies inside", false, KeyType::word},
      {"reflect_element", "false makes a dilation read f[x + k], as OpenCV does; default true", false, KeyType::flag}};
  const auto kind = [&](const std::string& name, Morph morph, const char* summary, const char* last_key) {
    const auto end = std::ranges::find(keys, last_key, &StepKey::name) + 1;
    return StepKind{name, summary, {keys.begin(), end}, std::bind_front(plan_window_step, morph, name)};
  };
  StepKind median = kind("median", Morph::percentile, "the median of the cells under a flat element", "boundary");
  StepKind percentile =
      kind("percentile", Morph::percentile, "a percentile of the cells under a flat element", "boundary");
  for (StepKind* filter : {&median, &percentile})
    std::ranges::find(filter->keys, "element", &StepKey::name)->help = flat_elements;
  percentile.keys.insert(percentile.keys.end() - 1,
                         {"q", "from 0, the least, to 100; a negative one counts from 100", true, KeyType::formula});
  return {
      kind("dilate", Morph::dilate, "the greatest of the cells under an element, plus its heights", "reflect_element"),
      kind("erode", Morph::erode, "the least of the cells under an element, less its heights", "reflect_element"),
      kind("opening", Morph::opening, "the dilation of the erosion", "nan"),
      kind("closing", Morph::closing, "the erosion of the dilation", "nan"),
      kind("gradient", Morph::gradient, "the dilation less the erosion", "nan"),
      kind("white_tophat", Morph::white_tophat, "the input less its opening", "nan"),
      kind("black_tophat", Morph::black_tophat, "the closing less the input", "nan"),
      median,
      percentile};
}

}  // namespace tessella::detail
