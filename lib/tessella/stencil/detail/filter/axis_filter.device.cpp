#include "tessella/core/detail/gpu/line_teams.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"
#include "tessella/stencil/detail/filter/weighted_line.hpp"

namespace tessella::detail {
namespace {

template <class T, bool InRows>
class AxisFilter final : public UnaryOperation {
 public:
  AxisFilter(Space space, const Order& order, const Edges& edges, const AxisWeights& line)
      : space_(std::move(space)),
        order_(order),
        filter_{edges.axes[line.axis], nullptr, line.first, static_cast<int>(line.weights.size())} {
    const std::size_t place = tables_.add(std::vector<T>(line.weights.begin(), line.weights.end()));
    tables_.send(space_);
    filter_.weights = tables_.at<T>(place);
  }
  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    filter_lines<InRows>("tessella::stencil::axis_filter", space_, in.in_order(order_), out.in_order(order_),
                         filter_.edges.length, filter_);
  }
  std::string algorithm() const override { return "lines"; }

 private:
  Space space_;
  Order order_;
  Tables tables_;
  WeightedLine<T> filter_;
};

}  // namespace

OperationPtr plan_axis_filter_on_device(const Space& space, const Order& order, Type type, const Edges& edges,
                                        const AxisWeights& line) {
  if (line.has_zero()) return nullptr;
  const int axis = order.inverse().logical[line.axis];
  return visit_real(type, [&]<class T>(T) -> OperationPtr {
    const auto length = static_cast<Index>(line.weights.size());
    if (length > (axis == 2 ? LineShape<true, T>::longest_window : LineShape<false, T>::longest_window)) return nullptr;
    if (axis == 2) return std::make_shared<AxisFilter<T, true>>(space, order, edges, line);
    return std::make_shared<AxisFilter<T, false>>(space, axis == 0 ? order.outer_swapped() : order, edges, line);
  });
}

}  // namespace tessella::detail
