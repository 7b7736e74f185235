#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"
#include "tessella/stencil/detail/filter/weighted_line.hpp"

// Filters along both axes of a plane, one after the other, on a square tile in shared memory.

namespace tessella::detail {
namespace {

constexpr int run_cells = 16;  ///< of a thread
constexpr int side = 64;
constexpr int most_lines = 96;
/// Odd, so that the threads of a warp read different banks whichever way the lines run.
constexpr int pitch = most_lines + 1;
constexpr int runs = side / run_cells;  ///< in a line
constexpr int most_threads = most_lines * runs;

template <bool RowsFirst>
struct PlaneKernel {
  WeightedLine<float> down, along;
  Array in, out;
  Tiles<3> tiles;

  /// A thread walks down a quarter of one column.
  KOKKOS_FORCEINLINE_FUNCTION void stage(const Index3& corner, int rows, int columns, int thread, float* cells) const {
    constexpr int batch = 10;
    const int part = thread / columns;
    const int column = thread - part * columns;
    const int rows_per_thread = (rows + runs - 1) / runs;
    const int end = lesser(rows, (part + 1) * rows_per_thread);
    const Index top = corner[1] + down.first;
    const float* origin = in.at<float>({corner[0], 0, along.edges.fold(corner[2] + along.first + column).index});
    const Index stride = in.stride[1];
    for (int row = part * rows_per_thread; row < end;) {
      const Index y = top + row;
      float* staged = cells + row * pitch + column;
      if (row + batch > end || y < 0 || y + batch > down.edges.length) {
        copy_to_scratch(staged, origin + down.edges.fold(y).index * stride);
        ++row;
        continue;
      }
      const float* cell = origin + y * stride;
      TESSELLA_UNROLL
      for (int n = 0; n < batch; ++n, cell += stride) copy_to_scratch(staged + n * pitch, cell);
      row += batch;
    }
    finish_copies_to_scratch();
  }

  /// Filters `lines` rows or columns in place.
  template <bool InRows>
  KOKKOS_FORCEINLINE_FUNCTION void filter(const TeamMember<DeviceExec>& team, int lines, float* cells) const {
    constexpr int step = InRows ? 1 : pitch;
    const int run = team.team_rank() / lines;
    float* mine = cells + (team.team_rank() - run * lines) * (InRows ? pitch : 1) + run * run_cells * step;
    float results[run_cells];
    team.team_barrier();
    if (run < runs) (InRows ? along : down).template run<step>(mine, results);
    team.team_barrier();
    if (run >= runs) return;
    TESSELLA_UNROLL
    for (int i = 0; i < run_cells; ++i) mine[i * step] = results[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    float* cells = team_scratch<float>(team, (side + down.length - 1) * pitch);
    const Box3 tile = tiles[team.league_rank()];
    const auto height = static_cast<int>(tile.extent(1));
    const auto width = static_cast<int>(tile.extent(2));
    float* const corner = out.at<float>(tile.begin);
    stage(tile.begin, height + down.length - 1, width + along.length - 1, team.team_rank(), cells);
    filter<RowsFirst>(team, side + (RowsFirst ? down : along).length - 1, cells);
    filter<!RowsFirst>(team, side, cells);
    team.team_barrier();

    const int x = team.team_rank() % side;
    const int y = team.team_rank() / side * run_cells;
    if (x >= width) return;
    float* target = corner + y * out.stride[1] + x;
    TESSELLA_UNROLL
    for (int i = 0; i < run_cells; ++i, target += out.stride[1]) {
      if (y + i < height) *target = cells[(y + i) * pitch + x];
    }
  }
};

template <bool RowsFirst>
class PlaneFilter final : public UnaryOperation {
 public:
  PlaneFilter(Space space, const Order& order, const Edges& edges, const AxisWeights& down, const AxisWeights& along)
      : space_(std::move(space)), order_(order) {
    const auto add = [&](const AxisWeights& line) {
      return tables_.add(std::vector<float>(line.weights.begin(), line.weights.end()));
    };
    const std::size_t places[] = {add(down), add(along)};
    tables_.send(space_);
    const auto filter = [&](const AxisWeights& line, std::size_t place) {
      return WeightedLine<float>{edges.axes[line.axis], tables_.at<float>(place), line.first,
                                 static_cast<int>(line.weights.size())};
    };
    down_ = filter(down, places[0]);
    along_ = filter(along, places[1]);
  }

  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    const Array target = out.in_order(order_);
    const Tiles<3> tiles(target.box, {1, side, side});
    const int lines = side + greater(down_.length, along_.length) - 1;
    launch_teams<most_threads, 3>("tessella::stencil::plane_filter", device_of(space_), tiles.size(),
                                  round_up(lines * runs, 32), (side + down_.length - 1) * pitch * Index{sizeof(float)},
                                  PlaneKernel<RowsFirst>{down_, along_, in.in_order(order_), target, tiles});
  }

  std::string algorithm() const override { return "planes"; }

 private:
  Space space_;
  Order order_;
  Tables tables_;
  WeightedLine<float> down_{}, along_{};
};

}  // namespace

OperationPtr plan_plane_filter_on_device(const Space& space, const Order& order, const Edges& edges,
                                         const AxisWeights& first, const AxisWeights& second) {
  for (const AxisWeights* line : {&first, &second}) {
    const AxisEdges& axis = edges.axes[line->axis];
    if (line->axis == order.logical[0] || line->has_zero() || side + std::ssize(line->weights) - 1 > most_lines ||
        !axis.copies() || axis.length < side / 2)
      return nullptr;
  }
  if (first.axis == order.logical[2]) return std::make_shared<PlaneFilter<true>>(space, order, edges, second, first);
  return std::make_shared<PlaneFilter<false>>(space, order, edges, first, second);
}

}  // namespace tessella::detail
