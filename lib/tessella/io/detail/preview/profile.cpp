#include "tessella/io/detail/preview/picture.hpp"

namespace tessella::detail {

Curve profile_of(const Layers& layers, const Calibration& calibration) {
  const Box3 whole = layers.field->array().box;
  const Index run = ceil_div(whole.extent(2), 4096);
  std::vector<ValueRange> runs(ceil_div(whole.extent(2), run), ValueRange::none());
  for (const Box3 box : Tiles<3>(whole, {1, 1, 1 << 20})) {
    const Array piece = layers.field->get(box);
    const Array shown = layers.where != nullptr ? layers.where->get(box) : Array();
    each_cell(box, [&](const Index3& cell) {
      if (layers.where == nullptr || *shown.at<bool>(cell))
        runs[cell[2] / run].take(load_as<double>(piece.data, piece.type, piece.offset(cell)));
    });
  }
  Curve curve;
  for (Index number = 0; number < std::ssize(runs); ++number) {
    const double x = calibration.origin[2] + static_cast<double>(number * run) * calibration.spacing[2];
    curve.x.insert(curve.x.end(), run > 1 ? 2 : 1, x);
    curve.y.push_back(runs[number].low);
    if (run > 1) curve.y.push_back(runs[number].high);
  }
  return curve;
}

}  // namespace tessella::detail
