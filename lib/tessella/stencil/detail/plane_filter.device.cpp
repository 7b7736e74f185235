#include "tessella/core/detail/policy.hpp"
#include "tessella/core/detail/views.hpp"
#include "tessella/stencil/detail/filters.hpp"
#include "tessella/stencil/detail/weighted_line.hpp"

// Filters along both axes of a plane, one after the other, on a square tile in shared memory.

namespace tessella::detail {
namespace {

constexpr int run_cells = 16;  ///< of a thread
constexpr int side = 64;
constexpr int most_lines = 96;
/// Odd, so that the threads of a warp read different banks whichever way the lines run.
constexpr int pitch = most_lines + 1;
constexpr int most_threads = most_lines * side / run_cells;

template <bool RowsFirst>
struct PlaneKernel {
  WeightedLine<float> down, along;
  Array in, out;
  Tiles<3> tiles;

  KOKKOS_FORCEINLINE_FUNCTION void stage(const Box3& tile, int thread, int threads, float* cells) const {
    constexpr int batch = 4;
    constexpr int parts = most_lines / 32;
    const int rows = static_cast<int>(tile.extent(1)) + down.length - 1;
    const int width = static_cast<int>(tile.extent(2)) + along.length - 1;
    const int lane = thread % 32;
    const int warps = threads / 32;
    const float* columns[parts];
    TESSELLA_UNROLL
    for (int part = 0; part < parts; ++part) {
      const Index x = tile.begin[2] + along.first + lesser(lane + 32 * part, width - 1);
      columns[part] = in.at<float>({tile.begin[0], in.box.begin[1], along.edges.fold(x).index});
    }
    const Index top = tile.begin[1] + down.first;
    const bool inside = top >= 0 && top + rows <= down.edges.length;
    for (int first = thread / 32; first < rows; first += batch * warps) {
      float loaded[batch][parts];
      TESSELLA_UNROLL
      for (int n = 0; n < batch; ++n) {
        const Index y = top + lesser(first + n * warps, rows - 1);
        const Index row = ((inside ? y : down.edges.fold(y).index) - in.box.begin[1]) * in.stride[1];
        TESSELLA_UNROLL
        for (int part = 0; part < parts; ++part) loaded[n][part] = load_constant(columns[part] + row);
      }
      TESSELLA_UNROLL
      for (int n = 0; n < batch; ++n) {
        TESSELLA_UNROLL
        for (int part = 0; part < parts; ++part)
          cells[lesser(first + n * warps, rows - 1) * pitch + lane + 32 * part] = loaded[n][part];
      }
    }
  }

  /// Filters `lines` rows or columns in place.
  template <bool InRows>
  KOKKOS_FORCEINLINE_FUNCTION void filter(const TeamOf<DeviceExec>& team, int lines, float* cells) const {
    constexpr int step = InRows ? 1 : pitch;
    const int run = team.team_rank() / lines;
    float* mine = cells + (team.team_rank() - run * lines) * (InRows ? pitch : 1) + run * run_cells * step;
    float results[run_cells];
    team.team_barrier();
    if (run < side / run_cells) (InRows ? along : down).template run<step>(mine, results);
    team.team_barrier();
    if (run >= side / run_cells) return;
    TESSELLA_UNROLL
    for (int i = 0; i < run_cells; ++i) mine[i * step] = results[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamOf<DeviceExec>& team) const {
    float* cells = team_scratch<float>(team, (side + down.length - 1) * pitch);
    const Box3 tile = tiles[team.league_rank()];
    stage(tile, team.team_rank(), team.team_size(), cells);
    filter<RowsFirst>(team, side + (RowsFirst ? down : along).length - 1, cells);
    filter<!RowsFirst>(team, side, cells);
    team.team_barrier();

    constexpr int rows_at_once = side / run_cells;
    const int x = team.team_rank() % side;
    const int y = team.team_rank() / side;
    if (x >= tile.extent(2) || y >= rows_at_once) return;
    float* target = out.at<float>(tile.begin + Index3{0, y, x});
    const int rows = static_cast<int>(tile.extent(1)) - y;
    TESSELLA_UNROLL
    for (int i = 0; i < side; i += rows_at_once, target += rows_at_once * out.stride[1]) {
      if (i < rows) *target = cells[(y + i) * pitch + x];
    }
  }
};

template <bool RowsFirst>
class PlaneFilter final : public Operation {
 public:
  PlaneFilter(Space space, const Order& order, const Edges& edges, const AxisWeights& down, const AxisWeights& along)
      : space_(std::move(space)), order_(order) {
    const auto add = [&](const AxisWeights& line) { return tables_.add(std::vector<float>(line.weights.begin(), line.weights.end())); };
    const std::size_t places[] = {add(down), add(along)};
    tables_.send(space_);
    const auto filter = [&](const AxisWeights& line, std::size_t place) {
      return WeightedLine<float>{edges.axes[line.axis], tables_.at<float>(place), line.first, static_cast<int>(line.weights.size())};
    };
    down_ = filter(down, places[0]);
    along_ = filter(along, places[1]);
  }

  void run(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    const Array target = out.in_order(order_);
    const Tiles<3> tiles(target.box, {1, side, side});
    const int lines = side + (RowsFirst ? down_ : along_).length - 1;
    launch_teams<most_threads, 4>("tessella::stencil::plane_filter", device_of(space_), tiles.size(), round_up(lines * side / run_cells, 32),
        (side + down_.length - 1) * pitch * Index{sizeof(float)}, PlaneKernel<RowsFirst>{down_, along_, in.in_order(order_), target, tiles});
  }

  std::string algorithm() const override { return "planes"; }

 private:
  Space space_;
  Order order_;
  Tables tables_;
  WeightedLine<float> down_{}, along_{};
};

}  // namespace

OperationPtr plan_plane_filter_on_device(const Space& space, const Order& order, const Edges& edges, const AxisWeights& first, const AxisWeights& second) {
  for (const AxisWeights* line : {&first, &second}) {
    const AxisEdges& axis = edges.axes[line->axis];
    if (line->axis == order.logical[0] || line->has_zero() || side + std::ssize(line->weights) - 1 > most_lines || !axis.copies() || axis.length < side / 2)
      return nullptr;
  }
  if (first.axis == order.logical[2]) return std::make_shared<PlaneFilter<true>>(space, order, edges, second, first);
  return std::make_shared<PlaneFilter<false>>(space, order, edges, first, second);
}

}  // namespace tessella::detail
