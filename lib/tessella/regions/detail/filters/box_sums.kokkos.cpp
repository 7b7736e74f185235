#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/regions/detail/filters/local.hpp"

// A box, an axis at a time. A line is cut into blocks of the window's length, and each window is the end of one block
// and the beginning of the next (van Herk, "A fast algorithm for local minimum and maximum filters", 1992). Nothing
// leaves a sum again, so a NaN or a huge value acts only on the windows that hold it.
namespace tessella::detail {
namespace {

/// Of a window on the axes so far. In a chain it passes for the one type of its size.
struct Moments {
  double mean, variance;
};

template <class Cell>
inline constexpr Type stored_type = std::is_same_v<Cell, Moments> ? Type::int128 : type_of<Cell>();

/// Axis 0 of the arrays is the line's. A call takes one block of up to `MostLanes` lines that lie side by side.
template <class In, class Out, int MostLanes>
struct SumBlocks {
  static constexpr bool spreads = std::is_same_v<Out, Moments>;
  /// The sums have more digits than a float, and a spike as the pivot would take those of the half-done output.
  static constexpr bool needs_pivot = !std::is_same_v<Out, float>;

  Array in, out;
  AxisEdges edges;
  Index first, side;  ///< of the window
  Index first_block;  ///< where it begins, at or before the output
  Index lanes;
  double weight = 1 / static_cast<double>(side);

  struct Sums {
    double pivot[MostLanes];  ///< the one cell that all the block's windows hold
    double distances[MostLanes], squares[MostLanes];
  };

  /// Calls `take(lane, mean, variance)` for the cells at that index of the lines.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void read(Index index, const Index3& corner, int count, const Take& take) const {
    const bool is_inside = index >= 0 && index < edges.length;
    const Ghost ghost = is_inside ? Ghost{index, 1, 0} : edges.ghost(index);
    const In* const cells = in.at<In>({ghost.index, corner[1], corner[2]});
    const auto with = [&](const auto& beyond) {
      for (int lane = 0; lane < count; ++lane) {
        const In cell = cells[lane * in.stride[2]];
        if constexpr (std::is_same_v<In, Moments>) {
          take(lane, beyond(cell.mean), ghost.factor != 0 ? ghost.factor * ghost.factor * cell.variance : 0);
        } else {
          take(lane, beyond(double{cell}), 0);
        }
      }
    };
    is_inside || ghost.plain() ? with([](double value) { return value; }) : with(ghost);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(Index index, const Index3& corner, int count, Sums& sums) const {
    read(index, corner, count, [&](int lane, double mean, double variance) {
      const double distance = mean - sums.pivot[lane];
      sums.distances[lane] += distance;
      if constexpr (spreads) sums.squares[lane] += distance * distance + variance;
    });
  }

  /// The output holds the first part of each window until the second comes.
  template <bool Completes>
  KOKKOS_FORCEINLINE_FUNCTION void write(Index index, const Index3& corner, int count, const Sums& sums) const {
    Out* const cells = out.at<Out>({index, corner[1], corner[2]});
    for (int lane = 0; lane < count; ++lane) {
      Out& cell = cells[lane * out.stride[2]];
      const double shift = sums.distances[lane] * weight;
      if constexpr (!spreads) {
        cell = static_cast<Out>(Completes ? sums.pivot[lane] + (cell + shift) : shift);
      } else if constexpr (!Completes) {
        cell = {shift, sums.squares[lane] * weight};
      } else {
        const double whole = cell.mean + shift;
        cell = {sums.pivot[lane] + whole, (cell.variance + sums.squares[lane] * weight) - whole * whole};
      }
    }
  }

  /// The item is a block, a plane and a group of lanes.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& item) const {
    const Index block = first_block + item[0] * side;
    const Index begin = greater(block, out.box.begin[0]);
    const Index end = lesser(block + side, out.box.end[0]);
    const Index3 corner = out.box.begin + Index3{0, item[1], item[2] * lanes};
    const int count = MostLanes == 1 ? 1 : static_cast<int>(lesser(lanes, out.box.end[2] - corner[2]));
    Sums sums;
    const auto clear = [&] {
      for (int lane = 0; lane < count; ++lane) sums.distances[lane] = sums.squares[lane] = 0;
    };
    read(block + side - 1 + first, corner, count, [&](int lane, double mean, double /*variance*/) {
      sums.pivot[lane] = needs_pivot && std::abs(mean) < highest<double> ? mean : 0;
    });
    clear();
    for (Index i = block + side - 1; i >= begin; --i) {
      add(i + first, corner, count, sums);
      if (i < end) write<false>(i, corner, count, sums);
    }
    clear();
    for (Index i = block; i < end; ++i) {
      if (i > block) add(i + side - 1 + first, corner, count, sums);
      if (i >= begin) write<true>(i, corner, count, sums);
    }
  }
};

/// A host's lanes: many where they are contiguous, and else just enough to hide the latency of an addition.
constexpr int contiguous_lanes = 256;
constexpr int strided_lanes = 8;

/// Takes the items in memory order, for a GPU's warps.
template <class Kernel>
struct InMemoryOrder {
  Kernel kernel;
  int place;  ///< of the line's axis

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    kernel(place == 0 ? at : (place == 1 ? Index3{at[1], at[0], at[2]} : Index3{at[2], at[0], at[1]}));
  }
};

template <class In, class Out>
class LineSums final : public UnaryOperation {
 public:
  LineSums(const Job& job, const LocalStatistic& what, int axis, Index origin)
      : space_(job.space),
        place_(working_order(job).inverse().logical[axis]),
        turn_{{place_, place_ == 0 ? 1 : 0, place_ == 2 ? 1 : 2}},
        order_(working_order(job)),
        edges_(make_edges(what.edges.rules, job.shape, what.edges.spacing).axes[axis]),
        first_(what.window.reach().begin[axis]),
        side_(what.window.reach().extent(axis)),
        origin_(origin) {}

  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    if constexpr (has_device) {
      if (space_.on_device()) return launch<1>(in, out, 1);
    }
    launch<contiguous_lanes>(in, out, place_ == 2 ? strided_lanes : contiguous_lanes);
  }
  std::string algorithm() const override { return "running sums"; }

 private:
  template <int MostLanes>
  void launch(const Array& in, const Array& out, Index lanes) const {
    const Array to = out.in_order(order_).in_order(turn_);
    const Index first_block = to.box.begin[0] - (to.box.begin[0] + origin_) % side_;
    const Index3 items{ceil_div(to.box.end[0] - first_block, side_), to.box.extent(1),
                       ceil_div(to.box.extent(2), lanes)};
    const SumBlocks<In, Out, MostLanes> kernel{
        in.in_order(order_).in_order(turn_), to, edges_, first_, side_, first_block, lanes};
    const Box3 box{{}, turn_.inverse()(items)};
    using Work = InMemoryOrder<SumBlocks<In, Out, MostLanes>>;
    const Work work{kernel, place_};
    if constexpr (MostLanes == 1) {
      launch_threads("tessella::local::box", device_of(space_), box, {}, work);
    } else {
      space_.for_tiles("tessella::local::box", box, row_tile(box.end, {}, 1, ceil_div(1 << 16, lanes * side_)),
                       [&](const Box3& part, int) { call_vectorised([&] { each_cell(part, Work(work)); }); });
    }
  }

  Space space_;
  int place_;
  Order turn_, order_;
  AxisEdges edges_;
  Index first_, side_, origin_;
};

template <class Real>
struct TakeRoot {
  Array in, out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    *out.at<Real>(cell) = static_cast<Real>(std::sqrt(greater(in.at<Moments>(cell)->variance, 0.0)));
  }
};

class Root final : public UnaryOperation {
 public:
  explicit Root(const Job& job) : space_(job.space), order_(working_order(job)) {}

  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    visit_real(out.type, [&]<class Real>(Real) {
      for_cells("tessella::local::root", space_, order_(out.box), {},
                TakeRoot<Real>{in.in_order(order_), out.in_order(order_)});
    });
  }
  std::string algorithm() const override { return "root"; }

 private:
  Space space_;
  Order order_;
};

}  // namespace

std::vector<Stage> box_stages(const Job& job, const LocalStatistic& what, const Index3& origin, Type real) {
  std::vector<Stage> stages;
  for (int axis = 0; axis < 3; ++axis) {
    Box3 reach = no_reach;
    reach.begin[axis] = what.window.reach().begin[axis];
    reach.end[axis] = what.window.reach().end[axis];
    if (reach == no_reach && (axis < 2 || !stages.empty())) continue;
    const auto add = [&]<class In, class Out>(In, Out) {
      stages.push_back({std::make_shared<LineSums<In, Out>>(job, what, axis, origin[axis]), stored_type<Out>, reach});
    };
    if (!what.deviation) {
      visit_real(real, [&](auto zero) { add(zero, zero); });
    } else {
      stages.empty() ? add(0.0, Moments{}) : add(Moments{}, Moments{});
    }
  }
  if (what.deviation) stages.push_back({std::make_shared<Root>(job), job.out.type, no_reach});
  return stages;
}

}  // namespace tessella::detail
