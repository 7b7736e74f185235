#include <set>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/formula/detail/generate/host/row_kernel.hpp"
#include "tessella/formula/detail/interpret/row_evaluator.hpp"

// One pass of a generated kernel on the host, which reads the fields where they lie. A row beyond a face that does more
// than copy cells is written out first; where that cannot be done, the interpreter takes the rows that read it.
// Everything here is in memory order.
namespace tessella::detail {
namespace {

/// Prefetching runs this far ahead.
constexpr Index cells_ahead = 1024;
constexpr Index longest_row = 2048;

/// Where an array has index 0 of each row. Strides count bytes.
struct RowStarts {
  std::byte* origin;
  Index plane, pitch, size;

  static RowStarts of(const Array& array) {
    const Index size = size_of(array.type);
    return {static_cast<std::byte*>(array.data) + array.offset({}) * size, array.stride[0] * size,
            array.stride[1] * size, size};
  }
  std::byte* at(Index z, Index y) const { return origin + z * plane + y * pitch; }
};

/// The planes in reach stay in a core's cache, unless the rows' halo would then be too large a share.
Index3 marching_tile(const GridJob& job, const Box3& reach, std::span<const RowSource> sources) {
  const Index3 shape = job.order(job.box.extents());
  if (job.tile != Index3{} || reach.extent(0) == 1 || shape[0] == 1)
    return row_tile(shape, job.order(job.tile), job.space.workers());
  std::set<std::pair<int, Index>> planes;
  Index cell_bytes = 0;
  for (const auto& [field, plane, row] : sources)
    cell_bytes += planes.emplace(field, plane).second ? size_of(job.inputs[field].type) : 0;
  const Index row = round_up(even_length(shape[2], longest_row), 16);
  const Index rows = greater(cache_bytes() / 2 / (cell_bytes * row), 4 * reach.extent(1));
  return balanced_tile(shape, {shape[0], rows, lesser(row, shape[2])}, job.space.workers());
}

/// Whether a field's own type holds its ghost rows, and the kernel's rule for their ends may come last.
bool can_write_ghost_rows(const GridJob& job, const Program& program) {
  return std::ranges::all_of(program.reads, [&](const Read& read) {
    const GridInput& input = job.inputs[read.field];
    const int along = job.order.logical[2];
    if (job.order(read.offset) == Index3{0, 0, read.offset[along]}) return true;
    return input.type == real_type(read.wide) &&
           (along == 2 || read.offset[along] == 0 || input.edges.axes[along].copies());
  });
}

struct Prefetching {
  Index3 ahead;      ///< from a cell to the one that is fetched meanwhile
  Index same_until;  ///< the row from which that changes
};

/// A tile's last rows of a plane fetch its first of the next.
Prefetching prefetching(const Box3& tile, const Index3& row) {
  if (tile.extent(1) == 1) return {{0, 0, cells_ahead}, tile.end[1]};
  const Index lead = ceil_div(cells_ahead, tile.extent(2));
  if (row[0] + 1 == tile.end[0] || lead >= tile.extent(1)) return {{0, lead, 0}, tile.end[1]};
  if (row[1] < tile.end[1] - lead) return {{0, lead, 0}, tile.end[1] - lead};
  return {{1, lead - tile.extent(1), 0}, tile.end[1]};
}

class GeneratedRows final : public Operation {
 public:
  GeneratedRows(const GridJob& job, const Program& program, RowKernel kernel)
      : job_(job), kernel_(std::move(kernel)), interpreter_(job, program) {
    for (const GridInput& input : job.inputs) edges_.push_back(input.edges.in_order(job.order));
    const Box3 reach = job.order(reach_of(program.reads));
    tile_ = marching_tile(job, reach, kernel_.sources());
    steady_ = {-reach.begin[1], job.order(job.shape)[1] - reach.end[1] + 1};
    shared_ = arena_.take(kernel_.shared_bytes());
    scratch_ = arena_.take_each(job.space.workers(), kernel_.scratch_bytes());
    if (tile_[2] == job.order(job.shape)[2] && tile_[2] <= longest_row && can_write_ghost_rows(job, program))
      ghost_row_bytes_ = aligned(tile_[2] * sizeof(double));
    ghost_rows_ = arena_.take_each(job.space.workers(), kernel_.sources().size() * ghost_row_bytes_);
    arena_.lend(interpreter_.workspace_bytes());
  }

  void run(const Call& call) const override {
    Call interpreted = call;
    interpreted.workspace = arena_.scratch(call.workspace);
    interpreter_.prepare(interpreted);
    kernel_.prepare(call.uniforms, shared_.in(call.workspace));
    RowStarts arrays[most_inputs + most_outputs];
    const auto starts = [&](const Array& array) { return RowStarts::of(array.in_order(job_.order)); };
    std::ranges::transform(call.out, std::ranges::transform(call.in, arrays, starts).out, starts);
    job_.space.for_tiles("tessella::formula::generated", job_.order(call.out[0].box), tile_,
                         [&](const Box3& tile, int worker) { compute(call, interpreted, arrays, tile, worker); });
  }
  std::string algorithm() const override { return "generated"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  /// `arrays` are the inputs, and then the outputs.
  void compute(const Call& call, const Call& interpreted, const RowStarts* arrays, const Box3& tile, int worker) const {
    if (!kernel_.takes(tile.begin[2], tile.end[2])) return interpreter_.compute(interpreted, tile, worker);
    RowKernel::Run run(kernel_, shared_.in(call.workspace), scratch_.in(call.workspace, worker));
    run.streams = worth_streaming(call.out[0].bytes() * call.out.size());
    run.target_pitch = call.out[0].stride[job_.order.logical[1]];
    for (Box3 rows = tile; rows.begin[0] < tile.end[0]; ++rows.begin[0]) {
      rows.end[0] = rows.begin[0] + 1;
      for (rows.begin[1] = tile.begin[1]; rows.begin[1] < tile.end[1]; rows.begin[1] = rows.end[1]) {
        const auto [ahead, same_until] = prefetching(tile, rows.begin);
        const bool steady = rows.begin[1] >= steady_.first && rows.begin[1] < steady_.second;
        rows.end[1] = steady ? lesser(same_until, steady_.second) : rows.begin[1] + 1;
        if (aim(run, arrays, rows, ahead, ghost_rows_.in(call.workspace, worker))) {
          run.compute(rows, job_.placement.global(job_.order.inverse()(rows.begin)), call.watch);
        } else {
          interpreter_.compute(interpreted, rows, worker);
        }
      }
    }
    if (run.streams) finish_streaming();
  }

  /// Cuts `rows` down to the first if its ghost rows differ from the next's. Returns false if it needs some that cannot
  /// be written.
  bool aim(RowKernel::Run& run, const RowStarts* arrays, Box3& rows, const Index3& ahead, std::byte* ghost_rows) const {
    const Index3& first = rows.begin;
    const std::span<const RowSource> sources = kernel_.sources();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto [field, plane, row] = sources[i];
      const RowStarts& array = arrays[field];
      Ghost z{first[0] + plane, 1, 0};
      Ghost y{first[1] + row, 1, 0};
      const bool is_inside = grid_.contains({z.index, y.index, 0});
      if (!is_inside) {
        z = edges_[field].axes[0].ghost(z.index);
        y = edges_[field].axes[1].ghost(y.index);
      }
      if (is_inside || (z.plain() && y.plain())) {
        run.read(i, array.at(z.index, y.index), array.pitch);
      } else {
        if (ghost_row_bytes_ == 0 || rows.extent(2) < tile_[2]) return false;
        run.read(i, ghost_row(field, z, y, array.at(z.index, y.index), ghost_rows + i * ghost_row_bytes_), 0);
        if (z.factor != 0) rows.end[1] = first[1] + 1;
      }
      if (i + 1 == sources.size() || sources[i + 1].field != field)  // a field's last source leads
        run.fetch(field, array.at(z.index + ahead[0], y.index + ahead[1]) + ahead[2] * array.size, array.pitch);
    }
    for (std::size_t i = 0; i < job_.outputs.size(); ++i)
      run.targets[i] = arrays[edges_.size() + i].at(first[0], first[1]);
    return true;
  }

  const std::byte* ghost_row(int field, const Ghost& z, const Ghost& y, const std::byte* cells, std::byte* row) const {
    visit_real(job_.inputs[field].type, [&]<class T>(T) {
      if (z.factor != 0 && y.factor != 0) std::copy_n(cells, tile_[2] * sizeof(T), row);
      apply_ghosts(edges_[field], z, y, reinterpret_cast<T*>(row), tile_[2]);
    });
    return row;
  }

  GridJob job_;
  RowKernel kernel_;
  RowEvaluator interpreter_;
  std::vector<Edges> edges_;
  Box3 grid_{{}, job_.order(job_.shape)};
  Index3 tile_{};
  std::pair<Index, Index> steady_;  ///< the rows whose reads need no boundary on axis 1
  Arena arena_;
  Arena::Part shared_;
  Arena::Parts scratch_, ghost_rows_;
  std::size_t ghost_row_bytes_ = 0;  ///< 0 if none can be written
};

}  // namespace

OperationPtr plan_generated_rows(const GridJob& job, const Program& program) {
  RowLayout layout{job.order, {}, true};
  for (const GridInput& input : job.inputs) layout.inputs.push_back(input.type);
  std::optional<RowKernel> kernel = RowKernel::plan(job, program, layout);
  GridJob plain = job;
  plain.reduced_output = -1;
  return kernel ? std::make_shared<GeneratedRows>(plain, program, std::move(*kernel)) : nullptr;
}

}  // namespace tessella::detail
