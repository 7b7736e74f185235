#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"
#include "tessella/stencil/detail/filter/sums_across.hpp"
#include "tessella/stencil/detail/linear/row_sums.hpp"

// A separable filter in one pass over the host's memory. A worker marches through its tile, and takes each plane
// through the lines in its cache. A ring of planes waits before the line on the outermost axis. Everything here is in
// memory order.
namespace tessella::detail {
namespace {

/// With more weights, the halos of a tile that fits the cache cost more than further passes over memory.
constexpr std::size_t most_weights = 25;
constexpr Index shortest_row = 64;

template <class T>
class RingFilter final : public UnaryOperation {
 public:
  RingFilter(const Job& job, const Order& order, const Edges& edges, std::span<const AxisWeights> lines)
      : space_(job.space), order_(order), surround_{edges.in_order(order), {}}, reach_(order(reach_of(lines))) {
    for (const AxisWeights& given : lines) {
      Line& line =
          lines_.emplace_back(Line{order.inverse().logical[given.axis], {given.weights.begin(), given.weights.end()}});
      line.weights.insert(line.weights.end(), {1, 0});
    }
    outermost_ = std::ranges::find(lines_, 0, &Line::axis) - lines_.begin();
    depth_ = outermost_ < lines_.size() ? reach_.extent(0) + rows_at_once - 1 : 0;
    choose_tile(order(job.out.box.extents()));
    planes_ = arena_.take_each(space_.workers(), plane_count() * plane_cells_ * sizeof(T));
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array source = in.in_order(order_);
    const Array target = out.in_order(order_);
    space_.for_tiles("tessella::stencil::ring_filter", target.box, tile_, [&](const Box3& tile, int worker) {
      March{*this, source, target.piece(tile), planes_.template in<T>(workspace, worker),
            worth_streaming(target.bytes())}
          .run();
    });
  }
  std::string algorithm() const override { return "separable"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  static constexpr Index cache_line = 64 / sizeof(T);

  struct Line {
    int axis;
    std::vector<T> weights;  ///< then a WeightedSum's factor 1 and constant 0

    int length() const { return static_cast<int>(weights.size()) - 2; }
  };

  /// Two to pass from line to line; then the ring, and its results.
  Index plane_count() const { return 2 + (depth_ > 0 ? depth_ + rows_at_once : 0); }

  void choose_tile(const Index3& shape) {
    const Index3 halo = reach_.extents() - Index3{1, 1, 1};
    const Index plane = lesser(ring_cache_bytes() * 5 / 4 / plane_count(), cache_bytes() / 4) / Index{sizeof(T)};
    // Memory serves long rows best, so a tile has no more of them than keeps its halo small.
    const Index row =
        lesser(shape[2], round_up(even_length(shape[2], std::clamp<Index>(plane / 56, 128, 1024)), cache_line));
    pitch_ = round_up(greater<Index>(0, row + halo[2] - cache_line), 2 * cache_line) + cache_line;
    const Index rows = plane / pitch_;
    tile_ = balanced_tile(shape, {shape[0], greater(rows - halo[1], 2 * halo[1] + 1), row}, space_.workers(),
                          {4 * halo[0] + 1, halo[1] + 1, row});
    plane_cells_ = round_up((tile_[1] + halo[1] + rows_at_once) * pitch_, 2 * cache_line) + cache_line;
  }

  /// One tile's way. Planes count from the first that it reads.
  struct March {
    const RingFilter& plan;
    const Array& in;
    Array out;
    T* planes;
    bool streams;
    Box3 read = reached(out.box, plan.reach_);
    Lookahead ahead{};

    void run() {
      plan.depth_ > 0 ? run_through_ring() : run_plane_by_plane();
      if (streams) finish_streaming();
    }

    void run_plane_by_plane() {
      for (Index z = 0; z < read.extent(0); ++z) finish(z, plan.lines_, stage(z, plane(0)), read.extents());
    }

    /// One plane leaves for each that enters, so that fetching the next overlaps the sums.
    void run_through_ring() {
      const std::span<const Line> lines = plan.lines_;
      Index3 size{};
      for (Index z = 0; z + 1 < plan.depth_ + out.box.extent(0); ++z) {
        if (z < read.extent(0)) {
          T* const staged = stage(z, plan.outermost_ == 0 ? in_ring(z) : plane(0));
          filter(lines.first(plan.outermost_), staged, size = read.extents(), in_ring(z));
        }
        const Index leaving = z + 1 - plan.depth_;
        if (leaving < 0) continue;
        if (leaving % rows_at_once == 0) sum_planes(lines[plan.outermost_], leaving, read.extent(0) - 1, size[1]);
        finish(leaving, lines.subspan(plan.outermost_ + 1), plane(2 + plan.depth_ + leaving % rows_at_once), size);
      }
    }

    T* plane(Index number) const { return planes + number * plan.plane_cells_; }
    T* in_ring(Index z) const { return plane(2 + z % plan.depth_); }

    /// The gaps between rows are summed too, and so must hold no slow subnormal numbers.
    T* stage(Index z, T* to) {
      const auto slice = [&](Index at) {
        return Box3{read.begin + Index3{at, 0, 0}, {read.begin[0] + at + 1, read.end[1], read.end[2]}};
      };
      each_row(slice(z), [&](const Index3& first) {
        T* const row = to + (first[1] - read.begin[1]) * plan.pitch_;
        gather_row(plan.surround_, first, read.extent(2), row,
                   [&](const Index3& cell, Index count, T* cells) { load_row(in, cell, count, cells); });
        std::fill(row + read.extent(2), row + plan.pitch_, 0);
      });
      ahead = Lookahead(in, slice(z + 1));
      return to;
    }

    /// For the results from plane `first` on. The ring ends with plane `last`.
    void sum_planes(const Line& line, Index first, Index last, Index rows) {
      const void* terms[most_weights + rows_at_once];
      for (Index i = 0; i < plan.depth_; ++i) terms[i] = in_ring(lesser(first + i, last));
      SumsAcross sums{sizeof(T) == 8, line.length(), line.weights.data(), terms, {}, rows * plan.pitch_};
      for (int i = 0; i < rows_at_once; ++i) sums.results[i] = plane(2 + plan.depth_ + i);
      sum_across(sums, ahead);
    }

    /// `size` is that of the results.
    void sum_columns(const Line& line, const T* from, const Index3& size, T* to) {
      const void* terms[most_weights + rows_at_once];
      SumsAcross sums{sizeof(T) == 8, line.length(), line.weights.data(), terms, {}, round_up(size[2], cache_line)};
      for (Index y = 0; y < size[1]; y += rows_at_once) {
        for (int i = 0; i < line.length() + rows_at_once - 1; ++i)
          terms[i] = from + lesser(y + i, size[1] + line.length() - 2) * plan.pitch_;
        for (int i = 0; i < rows_at_once; ++i) sums.results[i] = to + (y + i) * plan.pitch_;
        sum_across(sums, ahead);
      }
    }

    void sum_along(const Line& line, const T* from, const Index3& size, T* to, Index pitch, bool streamed) {
      const void* terms[most_weights];
      for (int i = 0; i < line.length(); ++i) terms[i] = from + i;
      sum_rows({{line.length(), 0, 0}, sizeof(T) == 8, terms, line.weights.data(), to, size[2], streamed},
               {size[1], plan.pitch_, pitch, ahead, 6});
    }

    /// Applies lines that lie in the plane, and returns where the results are: in `last`, if that is given.
    T* filter(std::span<const Line> lines, T* from, Index3& size, T* last = nullptr) {
      for (const Line& line : lines) {
        T* const to = &line == &lines.back() && last != nullptr ? last : plane(from == plane(0) ? 1 : 0);
        size[line.axis] -= line.length() - 1;
        line.axis == 1 ? sum_columns(line, from, size, to) : sum_along(line, from, size, to, plan.pitch_, false);
        from = to;
      }
      return from;
    }

    void finish(Index z, std::span<const Line> lines, T* from, Index3 size) {
      T* const to = out.at<T>(out.box.begin + Index3{z, 0, 0});
      const bool ends_along = !lines.empty() && lines.back().axis == 2;
      from = filter(lines.first(lines.size() - (ends_along ? 1 : 0)), from, size);
      if (ends_along) return sum_along(lines.back(), from, out.box.extents(), to, out.stride[1], streams);
      for (Index y = 0; y < size[1]; ++y) {
        if (streams) {
          stream_bytes(to + y * out.stride[1], from + y * plan.pitch_, size[2] * sizeof(T));
        } else {
          std::copy_n(from + y * plan.pitch_, size[2], to + y * out.stride[1]);
        }
      }
    }
  };

  Space space_;
  Order order_;
  Surround<T> surround_;
  Box3 reach_;
  std::vector<Line> lines_;
  std::size_t outermost_;  ///< the line on axis 0, or their end
  Index depth_;            ///< of the ring
  Index3 tile_{};
  Index pitch_ = 0, plane_cells_ = 0;
  Arena arena_;
  Arena::Parts planes_;
};

/// Whether a filtered ghost cell is exactly the ghost of the filtered cells.
bool commutes(const AxisEdges& axis) {
  const auto face = [&](bool is_high) {
    return axis.rule(is_high) <= Rule::periodic || (axis.rule(is_high) == Rule::constant && axis.value(is_high) == 0);
  };
  return face(false) && face(true);
}

}  // namespace

OperationPtr plan_ring_filter(const Job& job, const Order& order, const Edges& edges,
                              std::span<const AxisWeights> lines) {
  const auto suits = [&](const AxisWeights& line) {
    return line.weights.size() + 1 >= rows_at_once && line.weights.size() <= most_weights && !line.has_zero() &&
           commutes(edges.axes[line.axis]) && job.out.box.extent(line.axis) >= 2 * std::ssize(line.weights);
  };
  if (lines.size() < 2 || job.tile != Index3{} || order(job.out.box.extents())[2] < shortest_row ||
      !std::ranges::all_of(lines, suits))
    return nullptr;
  return visit_real(job.out.type, [&]<class T>(T) -> OperationPtr {
    return std::make_shared<RingFilter<T>>(job, order, edges, lines);
  });
}

}  // namespace tessella::detail
