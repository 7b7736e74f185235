#include "tessella/problem/detail/steps/regions/fields.hpp"
#include "tessella/regions/detail/components/label.hpp"
#include "tessella/regions/detail/flood/flood.hpp"

namespace tessella::detail {
namespace {

StepWork plan_reconstruct(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"input", "mask"});
  const bool erodes = setup.has("by") && setup.choice("by", {"dilation", "erosion"}, "a kind of reconstruction") == 1;
  planner.output(in.info.as(common_type(in.types[0], in.types[1])));
  return planner.work_of(
      plan_reconstruction(in.grid, in.types[0], in.types[1], in.connectivity(setup, in.grid.rank()), erodes));
}

StepWork plan_fill_holes(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"input"});
  planner.output(in.info);
  return planner.work_of(plan_hole_filling(in.grid, in.info.type, in.connectivity(setup, 1)));
}

StepWork plan_peaks(bool minima, StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"input"});
  const double height = setup.has("height") ? setup.number("height") : 0;
  if (setup.has("height")) planner.keys.place("height").blame([&] { check_height(height); });
  planner.output(in.info.as(Type::boolean));
  return planner.work_of(plan_extrema(in.grid, in.info.type, in.connectivity(setup, in.grid.rank()), height, minima));
}

StepWork plan_basins(StepSetup& setup) {
  Planner& planner = setup.planner();
  const RegionFields in(planner, {"input", "markers", "mask"});
  const Type markers = in.types[1];
  planner.keys.place("markers").blame([&] { require_whole(markers, "markers"); });
  const Type out = markers == Type::boolean ? label_type(in.info.grid.shape) : markers;
  planner.output(in.info.as(out));
  const Watershed what{in.info.type, markers, out, in.connectivity(setup, 1), setup.flag("descend")};
  return refusing_overflow(planner, planner.work_of(plan_watershed(in.grid, what)));
}

}  // namespace

StepKinds reconstruct_steps() {
  using enum KeyType;
  const std::vector<StepKey> peak_keys{
      input_key,
      output_key,
      {"height", "only those that stand out by more than this; default 0", false, formula},
      corners_key,
      periodic_key};
  return {{"reconstruct",
           "dilate the input under a mask until nothing changes, or erode it above one",
           {input_key,
            {"mask", "the field that bounds it; a NaN is a wall", true, input},
            output_key,
            {"by", "dilation (default) or erosion", false, word},
            corners_key,
            periodic_key},
           plan_reconstruct},
          {"fill_holes",
           "raise each basin to the level at which it spills over a face",
           {input_key, output_key, faces_key, periodic_key},
           plan_fill_holes},
          {"maxima", "mark the plateaus that have no higher neighbour", peak_keys, std::bind_front(plan_peaks, false)},
          {"minima", "mark the plateaus that have no lower neighbour", peak_keys, std::bind_front(plan_peaks, true)},
          {"watershed",
           "flood the input from markers, and give each cell the label that reaches it first",
           {input_key,
            {"markers", "a field of labels; bool is labelled first, with corners joined", true, input},
            output_key,
            {"mask", "a field outside whose non-zero cells nothing is flooded", false, input},
            faces_key,
            {"descend", "true floods from the top, as for the negated input", false, flag},
            periodic_key},
           plan_basins}};
}

}  // namespace tessella::detail
