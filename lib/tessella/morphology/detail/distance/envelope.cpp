#include "tessella/morphology/detail/distance/envelope.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/distance/envelope.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct Block {
  using Tag = hn::CappedTag<T, block_cells>;
  static constexpr int lanes = hn::MaxLanes(Tag());
  static constexpr int vectors = block_cells / lanes;
  hn::Vec<Tag> best[vectors];

  T lower(const T* f, Index /*stride*/, T weight, T offset) {
    const Tag d;
    auto worst = hn::Set(d, lowest<T>);
    TESSELLA_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const auto first = hn::Add(hn::Iota(d, static_cast<T>(v * lanes)), hn::Set(d, offset));
      hn::Vec<Tag> parts[2] = {best[v], best[v]};
      TESSELLA_UNROLL
      for (int j = 0; j < block_cells; ++j) {
        const auto gap = hn::Sub(first, hn::Set(d, static_cast<T>(j)));
        parts[j % 2] = hn::Min(parts[j % 2], hn::Add(hn::Set(d, f[j]), hn::Mul(hn::Set(d, weight), hn::Mul(gap, gap))));
      }
      best[v] = hn::Min(parts[0], parts[1]);
      worst = hn::Max(worst, best[v]);
    }
    return hn::GetLane(hn::MaxOfLanes(d, worst));
  }
};

/// Seeds a line and builds its tree.
template <class T>
HWY_INLINE void prepare(const EnvelopeRule rule, T* HWY_RESTRICT cells, Index length, T* HWY_RESTRICT tree) {
  const typename Block<T>::Tag d;
  const Index blocks = ceil_div(length, block_cells);
  for (Index i = 0; i < length; ++i) cells[i] = rule.seeded(cells[i]);
  std::fill(cells + length, cells + blocks * block_cells, cells[length - 1]);
  for (Index block = 0; block < blocks; ++block) {
    T* f = cells + block * block_cells;
    auto low = hn::LoadU(d, f);
    auto nans = hn::IsNaN(low);
    for (int i = Block<T>::lanes; i < block_cells; i += Block<T>::lanes) {
      nans = hn::Or(nans, hn::IsNaN(hn::LoadU(d, f + i)));
      low = hn::Min(low, hn::LoadU(d, f + i));
    }
    tree[block] = hn::GetLane(hn::MinOfLanes(d, low));
    if (hn::AllFalse(d, nans)) continue;
    tree[block] = f[0];
    for (int i = 0; i < block_cells; ++i) {
      tree[block] = rule.joined(tree[block], f[i]);
      if (is_nan(f[i])) f[i] = highest<T>;
    }
  }
  std::fill(cells + length, cells + blocks * block_cells, highest<T>);
  for (Index count = blocks; count > 1; tree += count, count = ceil_div(count, block_cells)) {
    for (Index i = 0; i < count; ++i)
      tree[count + i / block_cells] =
          i % block_cells == 0 ? tree[i] : rule.joined(tree[count + i / block_cells], tree[i]);
  }
}

template <class T>
void lower_line(const EnvelopeRule rule, T* HWY_RESTRICT cells, Index length, T* HWY_RESTRICT results) {
  const typename Block<T>::Tag d;
  const Index blocks = ceil_div(length, block_cells);
  T* tree = cells + blocks * block_cells;
  prepare(rule, cells, length, tree);
  const StagedLine<T> line{cells, tree, block_cells, 1, 1, blocks, tree_nodes(blocks)};
  const T root = tree[line.nodes - 1];
  if (is_nan(root) || root >= static_cast<T>(rule.cap)) {
    std::fill_n(results, length, rule.finished(root));
    return;
  }
  for (Index own = 0; own < blocks; ++own) {
    Block<T> block;
    for (auto& lanes : block.best) lanes = hn::Set(d, static_cast<T>(rule.cap));
    line.envelope(own, static_cast<T>(rule.weight), block);
    for (int v = 0; v < Block<T>::vectors; ++v)
      hn::StoreU(block.best[v], d, results + own * block_cells + v * Block<T>::lanes);
  }
  for (Index i = 0; i < length; ++i) results[i] = rule.finished(results[i]);
}

void lower_any(const EnvelopeRule& rule, Type real, void* cells, Index length, void* results) {
  if (real == Type::float32) return lower_line(rule, static_cast<float*>(cells), length, static_cast<float*>(results));
  lower_line(rule, static_cast<double*>(cells), length, static_cast<double*>(results));
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {
namespace {

HWY_EXPORT(lower_any);

/// A worker's scratch: a bundle of lines that are neighbours in memory, each with its tree's buffer, and their results.
struct Bundling {
  static constexpr Index widest = 64;
  Index lines, pitch;

  Bundling(const Index3& shape, int axis)
      : lines(axis == 2 ? 1 : lesser(shape[2], std::clamp<Index>(32768 / greater<Index>(shape[axis], 1), 8, widest))),
        pitch(round_up(round_up(shape[axis], block_cells) + tree_nodes(ceil_div(shape[axis], block_cells)), 32) + 16) {}
  std::size_t bytes(Type real) const { return aligned((lines + 1) * pitch * size_of(real)); }
};

/// Axis 1 is the pass's own, unless that is the rows'.
template <class T>
void lower_bundle(const EnvelopePass& pass, const Box3& tile, Index pitch, T* scratch) {
  const Array& in = pass.in;
  const Array& out = pass.out;
  const int axis = pass.axis;
  const Index length = in.box.extent(axis);
  const Index skipped = out.box.begin[axis] - in.box.begin[axis];
  // Each line's results take the place of the line before it.
  T* staged = scratch + pitch;
  if (axis == 2) {
    return each_row(tile, [&](const Index3& first) {
      load_row(in, {first[0], first[1], in.box.begin[2]}, length, staged);
      HWY_DYNAMIC_DISPATCH(lower_any)(pass.rule, pass.real, staged, length, scratch);
      store_row(out, first, tile.extent(2), scratch + skipped);
    });
  }
  constexpr Index lead = 8;
  const Index lines = tile.extent(2);
  T row[Bundling::widest];
  for (Index i = 0; i < length; ++i) {
    const Index3 first{tile.begin[0], in.box.begin[1] + i, tile.begin[2]};
    if (i + lead < length) prefetch_bytes(in.address(first + Index3{0, lead, 0}), lines * size_of(in.type));
    load_row(in, first, lines, row);
    for (Index line = 0; line < lines; ++line) staged[line * pitch + i] = row[line];
  }
  for (Index line = 0; line < lines; ++line)
    HWY_DYNAMIC_DISPATCH(lower_any)(pass.rule, pass.real, staged + line * pitch, length, scratch + line * pitch);
  for (Index i = 0; i < tile.extent(1); ++i) {
    for (Index line = 0; line < lines; ++line) row[line] = scratch[line * pitch + skipped + i];
    store_row(out, tile.begin + Index3{0, i, 0}, lines, row);
  }
}

}  // namespace

std::size_t envelope_workspace(const Space& space, const Index3& shape, int axis, Type real) {
  if (space.is_portable()) return portable_envelope_workspace(shape, axis, real);
  if constexpr (has_device) {
    if (space.on_device()) return envelope_workspace_on_device(shape, axis, real);
  }
  const Bundling bundling(shape, axis);
  const Index bundles = shape[axis] == 0 ? 0 : volume(shape) / shape[axis];
  return bundling.bytes(real) * lesser<Index>(space.workers(), bundles);
}

void run_envelope(const Space& space, const EnvelopePass& given, std::byte* workspace) {
  if (space.is_portable()) return run_portable_envelope(space, given, workspace);
  EnvelopePass pass = given;
  if (pass.axis == 0)
    pass = {given.in.in_order(Order{}.outer_swapped()),
            given.out.in_order(Order{}.outer_swapped()),
            1,
            given.real,
            given.rule,
            Order{}.outer_swapped()(given.largest)};
  if constexpr (has_device) {
    if (space.on_device()) return run_envelope_on_device(space, pass, workspace);
  }
  const Index3 shape = pass.out.box.extents();
  const Bundling bundling(pass.largest, pass.axis);
  const Index lines = volume(shape) / shape[pass.axis];
  // Scratch belongs to a worker, or to a line where those are fewer.
  const bool few = lines < space.workers();
  const Index3 tile = pass.axis == 2
                          ? Index3{1, few ? 1 : even_length(shape[1], ceil_div(lines, 8 * space.workers())), shape[2]}
                          : Index3{1, shape[1], bundling.lines};
  space.for_tiles("tessella::morphology::envelope", pass.out.box, tile, [&](const Box3& part, int worker) {
    const Index3 first = part.begin - pass.out.box.begin;
    const Index place = few ? first[0] * shape[3 - pass.axis] + first[3 - pass.axis] : worker;
    visit_real(pass.real, [&]<class T>(T) {
      lower_bundle(pass, part, bundling.pitch, reinterpret_cast<T*>(workspace + place * bundling.bytes(pass.real)));
    });
  });
}

}  // namespace tessella::detail
#endif
