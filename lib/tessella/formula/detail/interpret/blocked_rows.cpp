#include <algorithm>
#include <cstring>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/tiles.hpp"
#include "tessella/formula/detail/generate/host/row_kernel.hpp"
#include "tessella/formula/detail/interpret/row_program.hpp"
#include "tessella/formula/detail/interpret/time_blocks.hpp"

// Blocking in time on the host. A worker keeps a ring of planes for each field and pass in its cache, with their ghost
// cells written out, so that every read is a constant distance away. Everything here is in marching order.
namespace tessella::detail {
namespace {

Index wrapped(Index index, Index length) {
  return index >= 0 && index < length ? index : (index % length + length) % length;
}

template <class T>
class BlockedRows final : public Operation {
 public:
  BlockedRows(const GridJob& job, const Program& program, TimeBlock block, std::optional<RowKernel> kernel)
      : space_(job.space),
        order_(marching_order(job)),
        shape_(order_(job.shape)),
        block_(std::move(block)),
        program_(job, program),
        kernel_(std::move(kernel)),
        placement_(job.placement),
        uses_position_(program.uses_position()),
        reads_(program.reads),
        width_(order_(width_of(reach_of(reads_)))) {
    for (Read& read : reads_) read.offset = order_(read.offset);
    for (const GridInput& input : job.inputs) edges_.push_back(input.edges.in_order(order_));
    for (const int successor : block_.successors) {
      first_planes_.push_back(planes_);
      planes_ += successor < 0 ? depth(true) : block_.passes * depth(false);
    }
    const Index3 computed = order_(job.box.extents());
    choose_tile(computed, order_(job.tile));
    for (int axis = 0; axis < 3; ++axis) {
      open_[axis] = edges_[0].axes[axis].low == Rule::periodic &&
                    (axis == 0 || lesser(tile_[axis], computed[axis]) < shape_[axis]);
    }
    lead_ = round_up(block_.passes * width_[2], line);
    pitch_ = round_up(lead_ + tile_[2] + block_.passes * width_[2], 2 * line) + line;
    plane_cells_ = round_up((tile_[1] + 2 * block_.passes * width_[1]) * pitch_, 2 * line) + line;
    shared_ = arena_.take(program_.shared_bytes());
    tables_ = arena_.take_each(space_.workers(), program_.scratch_bytes());
    kernel_shared_ = arena_.take(kernel_ ? kernel_->shared_bytes() : 0);
    kernel_scratch_ = arena_.take_each(space_.workers(), kernel_ ? kernel_->scratch_bytes() : 0);
    rings_ = arena_.take_each(space_.workers(), planes_ * plane_cells_ * sizeof(T));
  }

  void run(const Call& call) const override {
    program_.prepare(call.uniforms, shared_.in(call.workspace));
    if (kernel_) kernel_->prepare(call.uniforms, kernel_shared_.in(call.workspace));
    space_.for_tiles("tessella::formula::blocked", order_(call.out[0].box), tile_,
                     [&](const Box3& tile, int worker) { March(*this, call, tile, worker).run(); });
  }
  std::string algorithm() const override { return kernel_ ? "generated" : "rings of planes"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  static constexpr Index line = 64 / sizeof(T);

  /// The planes of a ring. One ring serves all passes of a field that stays as it is.
  Index depth(bool stays) const { return (stays ? block_.passes + 1 : 2) * width_[0] + 1; }

  void choose_tile(const Index3& shape, const Index3& wanted) {
    const Index halo = 2 * block_.passes * width_[1];
    // A row with its halo should take one call of the program.
    const Index longest = lesser<Index>(program_.longest(), shape[1] == 1 ? 2048 : 672);
    tile_ = {shape[0], 1, shape[2] <= longest ? shape[2] : even_length(shape[2], longest - 32)};
    if (tile_[2] < shape[2]) tile_[2] = round_up(tile_[2], line);
    const Index rows = ring_cache_bytes() / (planes_ * (tile_[2] + 3 * line) * Index{sizeof(T)});
    tile_[1] = greater(rows - halo, 2 * halo);
    if (wanted[2] > 0) {
      tile_ =
          Tiles<3>({{}, shape}, {wanted[0], lesser(wanted[1], 4 * tile_[1]), lesser<Index>(wanted[2], 4096)}).shape();
    } else {
      tile_ = balanced_tile(shape, tile_, space_.workers(), {32 * block_.passes * width_[0] + 1, halo + 1, 1024});
    }
  }

  /// One tile's way through the passes. Level 0 is the input, and level `passes` the output.
  class March {
   public:
    March(const BlockedRows& plan, const Call& call, const Box3& tile, int worker)
        : plan_(plan),
          call_(call),
          tile_(tile),
          shared_(plan.shared_.in(call.workspace)),
          scratch_(plan.tables_.in(call.workspace, worker)),
          rings_(plan.rings_.template in<T>(call.workspace, worker)),
          rows_(plan.program_.begin(shared_, scratch_)),
          streams_(worth_streaming(call.out[0].bytes())) {
      if (plan.kernel_)
        run_.emplace(*plan.kernel_, plan.kernel_shared_.in(call.workspace),
                     plan.kernel_scratch_.in(call.workspace, worker));
    }

    void run() {
      const int passes = plan_.block_.passes;
      const Index lag = plan_.width_[0];
      for (Index newest = region(0).begin[0]; newest < tile_.end[0] + passes * lag; ++newest) {
        look_ahead(newest + 1);
        for (int level = 0; level <= passes; ++level) {
          const Index z = newest - level * lag;
          const Box3 cells = region(level);
          if (z >= cells.begin[0] && z < cells.end[0]) level == 0 ? load(z, cells) : compute(level, z, cells);
          for (int field = 0; field < fields() && level < passes && z >= cells.begin[0]; ++field) {
            if (level == 0 || !stays(field)) pad(field, level, z, cells);
          }
        }
      }
      if (streams_) finish_streaming();
    }

   private:
    int fields() const { return static_cast<int>(plan_.edges_.size()); }
    bool stays(int field) const { return plan_.block_.successors[field] < 0; }

    /// The cells that a level holds, without ghosts. On an open axis they go on beyond the grid, as its images.
    Box3 region(int level) const {
      Box3 box = tile_;
      for (int axis = 0; axis < 3; ++axis) {
        const Index halo = (plan_.block_.passes - level) * plan_.width_[axis];
        box.begin[axis] = plan_.open_[axis] ? box.begin[axis] - halo : greater<Index>(0, box.begin[axis] - halo);
        box.end[axis] = plan_.open_[axis] ? box.end[axis] + halo : lesser(plan_.shape_[axis], box.end[axis] + halo);
      }
      return box;
    }

    T* at(int field, int level, const Index3& cell) const {
      const Index depth = plan_.depth(stays(field));
      const Index3 from = cell - tile_.begin;
      const Index plane = plan_.first_planes_[field] + (stays(field) ? 0 : level * depth) +
                          (from[0] + plan_.block_.passes * plan_.width_[0]) % depth;
      return rings_ + plane * plan_.plane_cells_ + (from[1] + plan_.block_.passes * plan_.width_[1]) * plan_.pitch_ +
             plan_.lead_ + from[2];
    }

    /// Where the arrays hold a cell of a region.
    Index source(int axis, Index index) const { return wrapped(index, plan_.shape_[axis]); }
    /// The cells from `x` on that one loop can take: it does not cross the grid's end.
    Index run_from(Index x, Index end, Index most) const {
      return lesser(lesser(most, end - x), plan_.shape_[2] - wrapped(x, plan_.shape_[2]));
    }

    void load(Index z, const Box3& cells) const {
      for (int field = 0; field < fields(); ++field) {
        const Array in = call_.in[field].in_order(plan_.order_);
        T* row = at(field, 0, {z, cells.begin[1], 0});
        for (Index y = cells.begin[1]; y < cells.end[1]; ++y, row += plan_.pitch_) {
          for (Index x = cells.begin[2], count = 0; x < cells.end[2]; x += count) {
            count = run_from(x, cells.end[2], highest<Index>);
            load_row(in, {source(0, z), source(1, y), source(2, x)}, count, row + x);
          }
        }
      }
    }

    /// Aims at the plane that is loaded next, which the levels fetch between their arithmetic.
    void look_ahead(Index z) {
      Box3 cells = region(0);
      cells.end[0] = (cells.begin[0] = source(0, z)) + 1;
      for (int field = 0; field < fields(); ++field)
        ahead_[field] = Lookahead(call_.in[field].in_order(plan_.order_), cells);
    }

    void compute(int level, Index z, const Box3& cells) {
      for (Index x = cells.begin[2], count = 0; x < cells.end[2]; x += count) {
        count = run_from(x, cells.end[2], plan_.program_.longest());
        const Box3 rows{{z, cells.begin[1], x}, {z + 1, cells.end[1], x + count}};
        if (run_ && plan_.kernel_->takes(0, count)) {
          run_kernel(level, rows);
        } else {
          interpret(level, rows);
        }
      }
    }

    /// Points to where each output of a level has the cell, and returns the pitch.
    Index aim(int level, const Index3& cell, void** targets) const {
      if (level < plan_.block_.passes) {
        for (int field = 0; field < fields(); ++field) {
          if (!stays(field)) targets[plan_.block_.successors[field]] = at(field, level, cell);
        }
        return plan_.pitch_;
      }
      for (const Array& out : call_.out) *targets++ = out.at<T>(plan_.order_.inverse()(cell));
      return call_.out[0].stride[plan_.order_.logical[1]];
    }

    Watch watch(int level) const { return {call_.watch.first, call_.watch.tick + level - 1}; }
    /// In logical order.
    Index3 in_grid(const Index3& cell) const {
      return plan_.order_.inverse()(Index3{source(0, cell[0]), source(1, cell[1]), source(2, cell[2])});
    }

    void interpret(int level, const Box3& rows) {
      const int passes = plan_.block_.passes;
      const auto reads = static_cast<int>(plan_.reads_.size());
      for (int i = 0; i < reads; ++i)
        rows_[i] = at(plan_.reads_[i].field, level - 1, rows.begin + plan_.reads_[i].offset);
      void* targets[most_outputs];
      const Index target_pitch = aim(level, rows.begin, targets);
      RowProgram::Row row{{}, rows.extent(2), targets, streams_ && level == passes, watch(level), {}};
      if (plan_.program_.is_one_sum() && fields() == 1) {
        const RowRun run{rows.extent(1), plan_.pitch_, target_pitch, ahead_[0], 9 / passes + 1};
        return plan_.program_.compute_sums(shared_, scratch_, row, run);
      }
      for (Index3 first = rows.begin; first[1] < rows.end[1]; ++first[1]) {
        row.cell = in_grid(first);
        plan_.program_.compute(shared_, scratch_, row);
        for (int i = 0; i < reads; ++i) rows_[i] = static_cast<const T*>(rows_[i]) + plan_.pitch_;
        for (std::size_t i = 0; i < call_.out.size(); ++i) targets[i] = static_cast<T*>(targets[i]) + target_pitch;
        for (int field = 0; field < fields(); ++field)
          ahead_[field].fetch(static_cast<int>(row.count / line / passes) + 2);
      }
    }

    /// A formula that uses its position takes a row at a time, since the rows may wrap round the grid.
    void run_kernel(int level, const Box3& rows) {
      RowKernel::Run& run = *run_;
      run.streams = streams_ && level == plan_.block_.passes;
      run.sharing = plan_.block_.passes;
      const Index3 extents{1, plan_.uses_position_ ? 1 : rows.extent(1), rows.extent(2)};
      for (Index3 first = rows.begin; first[1] < rows.end[1]; first[1] += extents[1]) {
        for (std::size_t i = 0; i < plan_.kernel_->sources().size(); ++i) {
          const auto [field, plane, row] = plan_.kernel_->sources()[i];
          run.read(i, at(field, level - 1, first + Index3{plane, row, 0}), plan_.pitch_ * sizeof(T));
        }
        // Each level fetches its share of the plane that is loaded next.
        const Index3 next{source(0, first[0] + level * plan_.width_[0] + 1), first[1],
                          first[2] + (level - 1) * extents[2] / run.sharing};
        for (int field = 0; field < fields(); ++field) {
          const Array in = call_.in[field].in_order(plan_.order_);
          run.fetch(field, in.address(next), in.stride[1] * size_of(in.type));
        }
        run.target_pitch = aim(level, first, run.targets);
        run.compute({{}, extents}, plan_.placement_.global(in_grid(first)), watch(level));
      }
    }

    /// Writes the ghost cells that become known with plane `z` of a level.
    void pad(int field, int level, Index z, const Box3& cells) const {
      const Box3 read = reached(region(level + 1), {Index3{} - plan_.width_, plan_.width_ + Index3{1, 1, 1}});
      if (z < read.end[0]) pad_plane(field, level, z, cells, read);
      // The planes before the grid are due when the next level makes its first.
      if (z != region(level + 1).begin[0] + plan_.width_[0]) return;
      for (Index before = read.begin[0]; before < cells.begin[0]; ++before)
        pad_plane(field, level, before, cells, read);
    }

    void pad_plane(int field, int level, Index z, const Box3& cells, const Box3& read) const {
      const Edges& edges = plan_.edges_[field];
      const auto ghost = [&](int axis, Index index) {
        return plan_.open_[axis] ? Ghost{index, 1, 0} : edges.axes[axis].ghost(index);
      };
      const Ghost in_z = ghost(0, z);
      T* const plane = at(field, level, {z, 0, 0});
      const T* const origin = at(field, level, {in_z.index, 0, 0});
      const Index pitch = plan_.pitch_;
      const auto pad_row = [&](Index y) {
        const Ghost in_y = ghost(1, y);
        const T* from = origin + in_y.index * pitch;
        T* to = plane + y * pitch;
        const bool plain = in_z.plain() && in_y.plain();
        if (plain) std::memcpy(to + cells.begin[2], from + cells.begin[2], cells.extent(2) * sizeof(T));
        for (Index x = read.begin[2]; x < read.end[2]; x = plain && x + 1 == cells.begin[2] ? cells.end[2] : x + 1) {
          const Ghost in_x = ghost(2, x);
          to[x] = edges.apply(in_z, in_y, in_x, from[in_x.index]);
        }
      };
      const bool is_real = z >= cells.begin[0] && z < cells.end[0];
      for (Index y = read.begin[1]; y < read.end[1]; y = is_real && y + 1 == cells.begin[1] ? cells.end[1] : y + 1) {
        if (!is_real || y < cells.begin[1] || y >= cells.end[1]) pad_row(y);
      }
      for (const auto& [begin, end] : {std::pair(read.begin[2], cells.begin[2]), {cells.end[2], read.end[2]}}) {
        for (Index x = begin; is_real && x < end; ++x) {
          const Ghost in_x = ghost(2, x);
          for (Index y = cells.begin[1]; y < cells.end[1]; ++y)
            plane[y * pitch + x] = in_x(plane[y * pitch + in_x.index]);
        }
      }
    }

    const BlockedRows& plan_;
    const Call& call_;
    Box3 tile_;
    std::byte* shared_;
    std::byte* scratch_;
    T* rings_;
    const void** rows_;
    bool streams_;
    Lookahead ahead_[most_inputs];
    std::optional<RowKernel::Run> run_;
  };

  Space space_;
  Order order_;
  Index3 shape_;
  TimeBlock block_;
  RowProgram program_;
  std::optional<RowKernel> kernel_;
  Placement placement_;
  bool uses_position_;
  std::vector<Read> reads_;
  Index3 width_;
  std::vector<Edges> edges_;
  std::array<bool, 3> open_{};
  std::vector<Index> first_planes_;
  Index planes_ = 0;
  Index3 tile_{};
  Index lead_, pitch_, plane_cells_;
  Arena arena_;
  Arena::Part shared_, kernel_shared_;
  Arena::Parts tables_, kernel_scratch_, rings_;
};

}  // namespace

OperationPtr plan_blocked_rows(const GridJob& job, const Program& program, const TimeBlock& block, bool generates) {
  std::optional<RowKernel> kernel;
  if (generates) {
    kernel =
        RowKernel::plan(job, program, {marching_order(job), std::vector(job.inputs.size(), job.outputs[0]), false});
    if (!kernel) return nullptr;
  }
  if (job.outputs[0] == Type::float64) return std::make_shared<BlockedRows<double>>(job, program, block, kernel);
  return std::make_shared<BlockedRows<float>>(job, program, block, kernel);
}

}  // namespace tessella::detail
