#include "tessella/core/detail/line_teams.hpp"
#include "tessella/stencil/detail/filters.hpp"

namespace tessella::detail {
namespace {

/// Each staged cell that a thread reads serves this many weights.
constexpr int slide = 4;

template <class T>
struct WeightedLine {
  using Cell = T;
  using Staged = T;
  using Word = T;
  static constexpr int lanes = 1;
  static constexpr Index skipped = 0;

  AxisEdges edges;
  const T* weights;
  Index first;
  int length;

  KOKKOS_FORCEINLINE_FUNCTION T staged(T value) const { return value; }
  KOKKOS_FORCEINLINE_FUNCTION T outside(const T* cells, Index stride, Index at) const {
    const Ghost ghost = edges.ghost(at);
    return ghost(ghost.sign == 0 ? T{} : load_constant(cells + ghost.index * stride));
  }
  KOKKOS_FORCEINLINE_FUNCTION T merged(T a, T /*b*/) const { return a; }
  KOKKOS_FORCEINLINE_FUNCTION T cell(T value, int /*lane*/) const { return value; }

  template <int Step>
  KOKKOS_FORCEINLINE_FUNCTION void run(const T* words, T (&results)[run_cells]) const {
    TESSELLA_UNROLL
    for (int i = 0; i < run_cells; ++i) results[i] = 0;
    int tap = 0;
    for (; tap + slide <= length; tap += slide, words += slide * Step) {
      const Pack<T, slide> pack = *reinterpret_cast<const Pack<T, slide>*>(weights + tap);
      TESSELLA_UNROLL
      for (int i = 0; i < run_cells + slide - 1; ++i) {
        const T value = words[i * Step];
        TESSELLA_UNROLL
        for (int n = 0; n < slide; ++n) {
          if (i >= n && i - n < run_cells) results[i - n] = std::fma(pack[n], value, results[i - n]);
        }
      }
    }
    for (; tap < length; ++tap, words += Step) {
      const T weight = weights[tap];
      TESSELLA_UNROLL
      for (int i = 0; i < run_cells; ++i) results[i] = std::fma(weight, words[i * Step], results[i]);
    }
  }
};

template <class T, bool InRows>
class AxisFilter final : public Operation {
 public:
  AxisFilter(Space space, const Order& order, const Edges& edges, const AxisWeights& line)
      : space_(std::move(space)),
        order_(order),
        filter_{edges.axes[line.axis], nullptr, line.first, static_cast<int>(line.weights.size())} {
    const std::size_t place = tables_.add(std::vector<T>(line.weights.begin(), line.weights.end()));
    tables_.send(space_);
    filter_.weights = tables_.at<T>(place);
  }
  void run(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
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
  // A zero weight must not meet an infinite cell.
  if (std::find(line.weights.begin(), line.weights.end(), 0.0) != line.weights.end()) return nullptr;
  const int axis = order.inverse().logical[line.axis];
  return visit_real(type, [&]<class T>(T) -> OperationPtr {
    const auto length = static_cast<Index>(line.weights.size());
    if (length > (axis == 2 ? LineShape<true, T>::longest_window : LineShape<false, T>::longest_window)) return nullptr;
    if (axis == 2) return std::make_shared<AxisFilter<T, true>>(space, order, edges, line);
    return std::make_shared<AxisFilter<T, false>>(space, axis == 0 ? order.outer_swapped() : order, edges, line);
  });
}

}  // namespace tessella::detail
