#include "tessella/core/detail/grid/folding.hpp"

#include <algorithm>

namespace tessella::detail {

OffsetFolding::OffsetFolding(const AxisEdges& axis) {
  const auto faces = [&](Rule rule) { return (axis.low == rule ? 1 : 0) + (axis.high == rule ? 1 : 0); };
  const bool slopes =
      (axis.low == Rule::neumann && axis.low_value != 0) || (axis.high == Rule::neumann && axis.high_value != 0);
  if (slopes || faces(Rule::robin) > 0 || axis.length < 1) return;

  const int level_faces =
      faces(Rule::nearest) + faces(Rule::constant) + faces(Rule::ignore) + (axis.length == 1 ? faces(Rule::mirror) : 0);
  if (level_faces > 0) {
    limit_ = (3 - level_faces) * axis.length;
    return;
  }
  period_ = axis.low == Rule::periodic ? axis.length : 2 * axis.length - faces(Rule::mirror);
  if (faces(Rule::dirichlet) == 1) period_ *= 2;
  limit_ = period_ / 2;
}

Index OffsetFolding::operator()(Index offset) const {
  if (period_ == 0) return std::clamp(offset, -limit_, limit_);
  const Index rest = offset % period_;
  return rest > limit_ ? rest - period_ : (rest < -limit_ ? rest + period_ : rest);
}

}  // namespace tessella::detail
