#include "tessella/morphology/detail/distance/envelope.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"

// The device has a thread for each block of a line. A team stages a few lines in its fast memory. Lines that are too
// long for that are staged in the workspace, a batch at a time.
namespace tessella::detail {
namespace {

constexpr const char* label = "tessella::morphology::envelope";

/// Whole lines, few enough to stay in the second-level cache between the kernels.
Index3 batch_of(const Index3& shape, int axis, Type real) {
  Index3 batch = shape;
  const Index most = (Index{64} << 20) / size_of(real);
  for (int other = 0; other < 3; ++other) {
    if (other != axis && volume(batch) > most)
      batch[other] = even_length(shape[other], most / (volume(batch) / shape[other]));
  }
  return batch;
}

template <class T>
struct Block {
  T best[block_cells];
  T worst = highest<T>;

  KOKKOS_FORCEINLINE_FUNCTION bool may_lower(const T* node, T rise) const { return *node + rise < worst; }
  KOKKOS_FORCEINLINE_FUNCTION void lower(const T* f, Index stride, T weight, T offset) {
    T rises[2 * block_cells - 1];
    TESSELLA_UNROLL
    for (int i = 0; i < 2 * block_cells - 1; ++i) {
      const T gap = offset + static_cast<T>(i - (block_cells - 1));
      rises[i] = weight * (gap * gap);
    }
    TESSELLA_UNROLL
    for (int j = 0; j < block_cells; ++j) {
      const T cell = f[j * stride];
      // Of another block, only the nearest few cells can lower an output.
      if (offset != 0 && !may_lower(&cell, offset > 0 ? rises[block_cells - 1 - j] : rises[2 * block_cells - 2 - j]))
        continue;
      TESSELLA_UNROLL
      for (int i = 0; i < block_cells; ++i) best[i] = least(best[i], cell + rises[i - j + block_cells - 1]);
    }
    worst = best[0];
    TESSELLA_UNROLL
    for (int i = 1; i < block_cells; ++i) worst = -least(-worst, -best[i]);
  }
};

/// The three stages of a block. `start` is its line's first cell.
template <class T>
struct Lines {
  Array in, out;
  EnvelopeRule rule;
  bool in_rows;  ///< whether the axis is 2; else it is 1
  Index length;

  KOKKOS_FORCEINLINE_FUNCTION Index number(const Index3& cell) const { return in_rows ? cell[2] : cell[1]; }
  KOKKOS_FORCEINLINE_FUNCTION Index3 along(Index count) const { return {0, in_rows ? 0 : count, in_rows ? count : 0}; }

  template <class From>
  KOKKOS_FORCEINLINE_FUNCTION void load(Index first, Index step, int last, T (&values)[block_cells]) const {
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i)
      values[i] = static_cast<T>(static_cast<const From*>(in.data)[first + lesser(i, last) * step]);
  }

  KOKKOS_FORCEINLINE_FUNCTION void stage(const Index3& start, const StagedLine<T>& line, Index block) const {
    const Index first = in.offset(start + along(block * block_cells));
    const Index step = dot(along(1), in.stride);
    const auto last = static_cast<int>(lesser<Index>(block_cells, length - block * block_cells) - 1);
    T values[block_cells];
    if (in.type == Type::float32) {
      load<float>(first, step, last, values);
    } else if (in.type == Type::float64) {
      load<double>(first, step, last, values);
    } else if (in.type == Type::boolean || in.type == Type::uint8) {
      load<std::uint8_t>(first, step, last, values);
    } else {
      TESSELLA_UNROLL
      for (int i = 0; i < block_cells; ++i) values[i] = load_as<T>(in.data, in.type, first + lesser(i, last) * step);
    }
    T low = rule.seeded(values[0]);
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i) {
      const T f = rule.seeded(values[i]);
      low = rule.joined(low, f);
      line.cells[block * line.block_stride + i * line.cell_stride] = i > last || is_nan(f) ? highest<T> : f;
    }
    line.tree[block * line.node_stride] = low;
  }

  /// The children's level begins with node `level`, and has `count`.
  KOKKOS_FORCEINLINE_FUNCTION void join(const StagedLine<T>& line, Index level, Index count, Index parent) const {
    T* children = line.tree + level * line.node_stride;
    T low = children[parent * block_cells * line.node_stride];
    TESSELLA_UNROLL
    for (int i = 1; i < block_cells; ++i)
      low = rule.joined(low, children[lesser(parent * block_cells + i, count - 1) * line.node_stride]);
    children[(count + parent) * line.node_stride] = low;
  }

  KOKKOS_FORCEINLINE_FUNCTION void lower(const Index3& start, const StagedLine<T>& line, Index own) const {
    const T root = *line.root();
    const auto cap = static_cast<T>(rule.cap);
    Block<T> block;
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i) block.best[i] = is_nan(root) ? root : cap;
    if (root < cap) line.envelope(own, static_cast<T>(rule.weight), block);
    store(start + along(own * block_cells), block);
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Index3& first, Block<T>& block) const {
    const Index offset = out.offset(first);
    const Index step = dot(along(1), out.stride);
    const auto low = static_cast<int>(greater<Index>(0, lesser<Index>(block_cells, number(out.box.begin - first))));
    const auto high = static_cast<int>(greater<Index>(0, lesser<Index>(block_cells, number(out.box.end - first))));
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i) block.best[i] = rule.finished(block.best[i]);
    T* const target = static_cast<T*>(out.data) + offset;
    if (out.type == type_of<T>() && step == 1 && low == 0 && high == block_cells &&
        reinterpret_cast<std::uintptr_t>(target) % 16 == 0) {
      constexpr int in_pack = 16 / sizeof(T);
      TESSELLA_UNROLL
      for (int first_in_pack = 0; first_in_pack < block_cells; first_in_pack += in_pack) {
        Pack<T> pack;
        TESSELLA_UNROLL
        for (int i = 0; i < in_pack; ++i) pack[i] = block.best[first_in_pack + i];
        store_pack(target + first_in_pack, pack);
      }
    } else if (out.type == type_of<T>()) {
      TESSELLA_UNROLL
      for (int i = 0; i < block_cells; ++i) {
        if (i >= low && i < high) target[i * step] = block.best[i];
      }
    } else {
      TESSELLA_UNROLL
      for (int i = 0; i < block_cells; ++i) {
        if (i >= low && i < high) store_as(out.data, out.type, offset + i * step, block.best[i]);
      }
    }
  }
};

/// The lines of a team. None if they do not fit, or lie side by side and are too few to fill a 32-byte sector.
Index lines_of_team(const Index3& shape, int axis, Type real) {
  const Index lines = block_threads * 8 / size_of(real) / ceil_div(shape[axis], block_cells);
  return axis == 2 || lines * size_of(real) >= 32 ? lesser<Index>(lines, block_threads) : 0;
}

/// Neighbouring threads take neighbouring lines, whose cells are neighbours in fast memory.
template <class T>
struct LowerInTeam {
  Lines<T> lines;
  int team_lines, blocks, nodes;
  Index all_lines, lines_in_plane;

  /// A spare cell in each block spreads a warp over the banks.
  KOKKOS_FORCEINLINE_FUNCTION int scratch_cells() const { return team_lines * ((block_cells + 1) * blocks + nodes); }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const int own = team.team_rank() % team_lines;
    const int sharing = block_threads / team_lines;
    const Index number = Index{team.league_rank()} * team_lines + own;
    const int first =
        number < all_lines && team.team_rank() < sharing * team_lines ? team.team_rank() / team_lines : blocks;
    const Index in_plane = number % lines_in_plane;
    const Index3 start = lines.in.box.begin +
                         Index3{number / lines_in_plane, lines.in_rows ? in_plane : 0, lines.in_rows ? 0 : in_plane};
    T* const cells = team_scratch<T>(team, scratch_cells()) + own;
    const int block_stride = (block_cells + 1) * team_lines;
    const StagedLine<T> line{cells, cells + blocks * block_stride, block_stride, team_lines, team_lines, blocks, nodes};

    for (int block = first; block < blocks; block += sharing) lines.stage(start, line, block);
    for (int level = 0, count = blocks; count > 1; level += count, count = (count + block_cells - 1) / block_cells) {
      team.team_barrier();
      if (first * block_cells < count) lines.join(line, level, count, first);
    }
    team.team_barrier();
    for (int block = first; block < blocks; block += sharing) lines.lower(start, line, block);
  }
};

template <class T>
void run_teams(const DeviceExec& exec, const Lines<T>& lines, Index team_lines) {
  const Index blocks = ceil_div(lines.length, block_cells);
  const Index in_plane = lines.in.box.extent(lines.in_rows ? 1 : 2);
  const LowerInTeam<T> kernel{lines,
                              static_cast<int>(team_lines),
                              static_cast<int>(blocks),
                              static_cast<int>(tree_nodes(blocks)),
                              lines.in.box.extent(0) * in_plane,
                              in_plane};
  launch_teams<block_threads, sizeof(T) == 4 ? 3 : 2>(label, exec, ceil_div(kernel.all_lines, team_lines),
                                                      block_threads, kernel.scratch_cells() * Index{sizeof(T)}, kernel);
}

enum class Phase : std::uint8_t { stage, join, lower };

/// A thread's coordinates are a cell's in the batch, but for a block's or node's number on the pass's axis.
template <class T, Phase Now>
struct InWorkspace {
  Lines<T> lines;
  StagedLine<T> first_line;
  Index3 cell_strides, node_strides;
  Index level = 0, count = 0;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index own = lines.number(thread);
    const Index3 start = thread - lines.along(own);
    StagedLine<T> line = first_line;
    line.cells += dot(start, cell_strides);
    line.tree += dot(start, node_strides);
    if constexpr (Now == Phase::stage) lines.stage(lines.in.box.begin + start, line, own);
    if constexpr (Now == Phase::join) lines.join(line, level, count, own);
    if constexpr (Now == Phase::lower) lines.lower(lines.in.box.begin + start, line, own);
  }
};

template <class T>
void run_batch(const DeviceExec& exec, const Lines<T>& lines, T* workspace) {
  const Box3& part = lines.in.box;
  const int axis = lines.in_rows ? 2 : 1;
  const Index blocks = ceil_div(part.extent(axis), block_cells);
  const auto threads = [&](Index count) {
    Box3 box{{}, part.extents()};
    box.end[axis] = count;
    return box;
  };
  const auto strides = [&](Index count) { return packed_array(nullptr, type_of<T>(), 3, threads(count)).stride; };
  const Index cell_stride = threads(blocks).size();
  const Index3 cells = strides(blocks);
  const Index3 nodes = strides(tree_nodes(blocks));
  const StagedLine<T> line{
      workspace,         workspace + block_cells * cell_stride, cells[axis], cell_stride, nodes[axis], blocks,
      tree_nodes(blocks)};
  launch_threads(label, exec, threads(blocks), {}, InWorkspace<T, Phase::stage>{lines, line, cells, nodes});
  for (Index level = 0, count = blocks; count > 1; level += count, count = ceil_div(count, block_cells)) {
    launch_threads(label, exec, threads(ceil_div(count, block_cells)), {},
                   InWorkspace<T, Phase::join>{lines, line, cells, nodes, level, count});
  }
  launch_threads<sizeof(T) == 4 ? 3 : 2>(label, exec, threads(blocks),
                                         axis == 1 && part.extent(2) >= 32 ? Index3{1, 8, 32} : Index3{},
                                         InWorkspace<T, Phase::lower>{lines, line, cells, nodes});
}

}  // namespace

std::size_t envelope_workspace_on_device(const Index3& shape, int axis, Type real) {
  if (volume(shape) == 0 || lines_of_team(shape, axis, real) > 0) return 0;
  const Index3 turned = axis == 0 ? Order{}.outer_swapped()(shape) : shape;
  const Index blocks = ceil_div(shape[axis], block_cells);
  return volume(batch_of(turned, greater(axis, 1), real)) / shape[axis] * (blocks * block_cells + tree_nodes(blocks)) *
         size_of(real);
}

void run_envelope_on_device(const Space& space, const EnvelopePass& pass, std::byte* workspace) {
  Box3 whole = pass.out.box;
  whole.begin[pass.axis] = pass.in.box.begin[pass.axis];
  whole.end[pass.axis] = pass.in.box.end[pass.axis];
  visit_real(pass.real, [&]<class T>(T) {
    const auto lines_of = [&](const Box3& part) {
      return Lines<T>{pass.in.piece(part), pass.out, pass.rule, pass.axis == 2, part.extent(pass.axis)};
    };
    if (const Index team_lines = lines_of_team(pass.largest, pass.axis, pass.real); team_lines > 0)
      return run_teams(device_of(space), lines_of(whole), team_lines);
    for (const Box3 part : Tiles<3>(whole, batch_of(pass.largest, pass.axis, pass.real)))
      run_batch(device_of(space), lines_of(part), reinterpret_cast<T*>(workspace));
  });
}

}  // namespace tessella::detail
