#include "tessella/morphology/detail/distance/envelope.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"

// The device stages a batch of lines in its workspace, with a thread for each block of a line.
namespace tessella::detail {
namespace {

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

  KOKKOS_FORCEINLINE_FUNCTION T lower(const T* f, Index stride, T weight, T offset) {
    T rises[2 * block_cells - 1];
    TESSELLA_UNROLL
    for (int i = 0; i < 2 * block_cells - 1; ++i) {
      const T gap = offset + static_cast<T>(i - (block_cells - 1));
      rises[i] = weight * (gap * gap);
    }
    TESSELLA_UNROLL
    for (int j = 0; j < block_cells; ++j) {
      const T cell = f[j * stride];
      TESSELLA_UNROLL
      for (int i = 0; i < block_cells; ++i) best[i] = least(best[i], cell + rises[i - j + block_cells - 1]);
    }
    T worst = best[0];
    TESSELLA_UNROLL
    for (int i = 1; i < block_cells; ++i) worst = std::fmax(worst, best[i]);
    return worst;
  }
};

/// A thread's coordinates are a cell's in the batch, but for a block's or node's number on the pass's axis.
template <class T>
struct Batch {
  Array in, out;
  EnvelopeRule rule;
  bool in_rows;  ///< whether the axis is 2; else it is 1
  Index3 cell_strides, node_strides;
  Index cell_stride;  ///< within a block
  T* cells;
  T* tree;
  Index length, blocks, nodes;

  KOKKOS_FORCEINLINE_FUNCTION Index number(const Index3& thread) const { return in_rows ? thread[2] : thread[1]; }
  KOKKOS_FORCEINLINE_FUNCTION Index3 along(Index count) const { return {0, in_rows ? 0 : count, in_rows ? count : 0}; }
  KOKKOS_FORCEINLINE_FUNCTION Index3 first_cell(const Index3& thread) const {
    return in.box.begin + thread + along(number(thread) * (block_cells - 1));
  }
};

template <class T>
struct Stage : Batch<T> {
  template <class From>
  KOKKOS_FORCEINLINE_FUNCTION void load(Index first, Index step, int last, T (&values)[block_cells]) const {
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i)
      values[i] = static_cast<T>(static_cast<const From*>(this->in.data)[first + lesser(i, last) * step]);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Array& in = this->in;
    const Index first = in.offset(this->first_cell(thread));
    const Index step = dot(this->along(1), in.stride);
    const auto last =
        static_cast<int>(lesser<Index>(block_cells, this->length - this->number(thread) * block_cells) - 1);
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
    T low = this->rule.seeded(values[0]);
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i) {
      const T f = this->rule.seeded(values[i]);
      low = this->rule.joined(low, f);
      this->cells[dot(thread, this->cell_strides) + i * this->cell_stride] = i > last || is_nan(f) ? highest<T> : f;
    }
    this->tree[dot(thread, this->node_strides)] = low;
  }
};

template <class T>
struct Join : Batch<T> {
  Index level, count;  ///< the children's first node, and their number

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index step = dot(this->along(1), this->node_strides);
    const Index parent = this->number(thread);
    T* children = this->tree + dot(thread, this->node_strides) + (level - parent) * step;
    T low = children[parent * block_cells * step];
    TESSELLA_UNROLL
    for (int i = 1; i < block_cells; ++i)
      low = this->rule.joined(low, children[lesser(parent * block_cells + i, count - 1) * step]);
    children[(count + parent) * step] = low;
  }
};

template <class T>
struct Lower : Batch<T> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Array& out = this->out;
    const Index own = this->number(thread);
    const Index3 start = thread - this->along(own);
    const StagedLine<T> line{this->cells + dot(start, this->cell_strides),
                             this->tree + dot(start, this->node_strides),
                             dot(this->along(1), this->cell_strides),
                             this->cell_stride,
                             dot(this->along(1), this->node_strides),
                             this->blocks,
                             this->nodes};
    const T root = line.tree[(line.nodes - 1) * line.node_stride];
    const auto cap = static_cast<T>(this->rule.cap);
    Block<T> block;
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i) block.best[i] = is_nan(root) ? root : cap;
    if (root < cap) line.envelope(own, static_cast<T>(this->rule.weight), block);

    const Index3 first = this->first_cell(thread);
    const Index offset = out.offset(first);
    const Index step = dot(this->along(1), out.stride);
    const auto low =
        static_cast<int>(greater<Index>(0, lesser<Index>(block_cells, this->number(out.box.begin - first))));
    const auto high =
        static_cast<int>(greater<Index>(0, lesser<Index>(block_cells, this->number(out.box.end - first))));
    TESSELLA_UNROLL
    for (int i = 0; i < block_cells; ++i) block.best[i] = this->rule.finished(block.best[i]);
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

template <class T>
void run_batch(const DeviceExec& exec, const EnvelopePass& pass, const Box3& part, T* workspace) {
  constexpr const char* label = "tessella::morphology::envelope";
  const int axis = pass.axis;
  const Index blocks = ceil_div(part.extent(axis), block_cells);
  const auto threads = [&](Index count) {
    Box3 box{{}, part.extents()};
    box.end[axis] = count;
    return box;
  };
  const auto strides = [&](Index count) { return packed_array(nullptr, pass.real, 3, threads(count)).stride; };
  const Index cell_stride = threads(blocks).size();
  const Batch<T> batch{pass.in.piece(part), pass.out,        pass.rule,
                       axis == 2,           strides(blocks), strides(tree_nodes(blocks)),
                       cell_stride,         workspace,       workspace + block_cells * cell_stride,
                       part.extent(axis),   blocks,          tree_nodes(blocks)};
  launch_threads(label, exec, threads(blocks), {}, Stage<T>{batch});
  for (Index level = 0, count = blocks; count > 1; level += count, count = ceil_div(count, block_cells)) {
    launch_threads(label, exec, threads(ceil_div(count, block_cells)), {}, Join<T>{batch, level, count});
  }
  launch_threads<sizeof(T) == 4 ? 3 : 1>(
      label, exec, threads(blocks), axis == 1 && part.extent(2) >= 32 ? Index3{1, 8, 32} : Index3{}, Lower<T>{batch});
}

}  // namespace

std::size_t envelope_workspace_on_device(const Index3& shape, int axis, Type real) {
  if (volume(shape) == 0) return 0;
  const Index3 turned = axis == 0 ? Order{}.outer_swapped()(shape) : shape;
  const Index blocks = ceil_div(shape[axis], block_cells);
  return volume(batch_of(turned, greater(axis, 1), real)) / shape[axis] * (blocks * block_cells + tree_nodes(blocks)) *
         size_of(real);
}

void run_envelope_on_device(const Space& space, const EnvelopePass& pass, std::byte* workspace) {
  Box3 lines = pass.out.box;
  lines.begin[pass.axis] = pass.in.box.begin[pass.axis];
  lines.end[pass.axis] = pass.in.box.end[pass.axis];
  for (const Box3 part : Tiles<3>(lines, batch_of(pass.largest, pass.axis, pass.real))) {
    visit_real(pass.real,
               [&]<class T>(T) { run_batch(device_of(space), pass, part, reinterpret_cast<T*>(workspace)); });
  }
}

}  // namespace tessella::detail
