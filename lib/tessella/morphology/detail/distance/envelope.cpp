#include "tessella/morphology/detail/distance/envelope.hpp"

#include <algorithm>
#include <array>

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
  T highest_output = highest<T>;

  bool may_lower(const T* node, T rise) const { return *node + rise < highest_output; }
  void lower(const T* f, Index /*stride*/, T weight, T offset) {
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
    highest_output = hn::GetLane(hn::MaxOfLanes(d, worst));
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

/// For each pattern of seeds in eight cells: how far each cell is from the nearest.
template <class T>
constexpr auto gaps_in_byte = [] {
  std::array<std::array<T, 8>, 256> gaps{};
  for (int seeds = 0; seeds < 256; ++seeds) {
    for (int cell = 0; cell < 8; ++cell) {
      gaps[seeds][cell] = highest<T>;
      for (int seed = 0; seed < 8; ++seed) {
        if ((seeds >> seed & 1) != 0)
          gaps[seeds][cell] = lesser<T>(gaps[seeds][cell], greater(seed - cell, cell - seed));
      }
    }
  }
  return gaps;
}();

/// Where each cell is a seed or none, the envelope is the parabola of the nearest seed. A sweep each way finds it.
template <class T>
void reach_seeds(const EnvelopeRule rule, T* HWY_RESTRICT cells, Index length, T* HWY_RESTRICT results) {
  const hn::CappedTag<T, 8> d;
  constexpr int lanes = hn::MaxLanes(d);
  const Index bytes = ceil_div(length, 8);
  const bool at_zeros = rule.seed == EnvelopeRule::Seed::at_zeros;
  std::fill(cells + length, cells + 8 * bytes, at_zeros ? 1 : 0);
  auto* const patterns = reinterpret_cast<std::uint8_t*>(cells + 8 * bytes);
  T gap = highest<T>;
  for (Index byte = 0; byte < bytes; ++byte) {
    unsigned zeros = 0;
    for (int i = 0; i < 8; i += lanes) {
      std::uint8_t bits[8];
      hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, cells + 8 * byte + i), hn::Zero(d)), bits);
      zeros |= bits[0] << i;
    }
    const T* const within = gaps_in_byte<T>[patterns[byte] = at_zeros ? zeros : ~zeros].data();
    for (int i = 0; i < 8; i += lanes)
      hn::StoreU(hn::Min(hn::LoadU(d, within + i), hn::Add(hn::Set(d, gap), hn::Iota(d, i))), d,
                 results + 8 * byte + i);
    gap = least(gap + 8, within[7] + 1);
  }
  gap = highest<T>;
  for (Index byte = bytes - 1; byte >= 0; --byte) {
    for (int i = 0; i < 8; i += lanes) {
      T* const own = results + 8 * byte + i;
      const auto nearest = hn::Min(hn::LoadU(d, own), hn::Sub(hn::Set(d, gap + 7), hn::Iota(d, i)));
      const auto rise = hn::Mul(hn::Set(d, static_cast<T>(rule.weight)), hn::Mul(nearest, nearest));
      hn::StoreU(hn::Min(rise, hn::Set(d, static_cast<T>(rule.cap))), d, own);
    }
    gap = least(gap + 8, gaps_in_byte<T>[patterns[byte]][0] + 1);
  }
  for (Index i = 0; i < length; ++i) results[i] = rule.finished(results[i]);
}

template <class T>
void lower_cells(const EnvelopeRule& rule, void* cells, Index length, void* results) {
  const auto lower = rule.seed == EnvelopeRule::Seed::signed_cell ? lower_line<T> : reach_seeds<T>;
  lower(rule, static_cast<T*>(cells), length, static_cast<T*>(results));
}

void lower_any(const EnvelopeRule& rule, Type real, void* cells, Index length, void* results) {
  (real == Type::float32 ? lower_cells<float> : lower_cells<double>)(rule, cells, length, results);
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {
namespace {

HWY_EXPORT(lower_any);

/// Lines that lie side by side go together, unless they are too few to fill half a vector.
struct Bundling {
  bool as_columns;
  Index lines, line_cells;

  Bundling(const Index3& shape, int axis)
      : as_columns(axis < 2 && shape[2] >= block_cells / 2),
        lines(as_columns ? lesser(shape[2], block_cells * std::clamp<Index>(4096 / (shape[axis] + 1), 1, 8)) : 1),
        line_cells(round_up(shape[axis], block_cells) + block_cells + tree_nodes(ceil_div(shape[axis], block_cells))) {}
  /// A single line has its results beside it.
  std::size_t bytes(Type real) const {
    return aligned((as_columns ? round_up(lines, block_cells) : 2) * line_cells * size_of(real));
  }
};

void lower_lines(const EnvelopePass& pass, const Box3& tile, Index line_cells, std::byte* scratch) {
  const Array& in = pass.in;
  const Array& out = pass.out;
  const int axis = pass.axis;
  const Index size = size_of(pass.real);
  std::byte* const results = scratch + line_cells * size;
  Box3 face = tile;
  face.end[axis] = face.begin[axis] + 1;
  each_cell(face, [&](const Index3& first) {
    Index3 start = first;
    start[axis] = in.box.begin[axis];
    convert_row(in.address(start), in.type, in.stride[axis], scratch, pass.real, 1, in.box.extent(axis));
    HWY_DYNAMIC_DISPATCH(lower_any)(pass.rule, pass.real, scratch, in.box.extent(axis), results);
    convert_row(results + (first[axis] - start[axis]) * size, pass.real, 1, out.address(first), out.type,
                out.stride[axis], tile.extent(axis));
  });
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
  const Index share = few ? 1 : ceil_div(lines, 8 * space.workers());
  const Index3 tile = pass.axis == 2 ? Index3{1, even_length(shape[1], share), shape[2]}
                                     : Index3{1, shape[1], bundling.as_columns ? bundling.lines : share};
  space.for_tiles("tessella::morphology::envelope", pass.out.box, tile, [&](const Box3& part, int worker) {
    const Index3 first = part.begin - pass.out.box.begin;
    const Index place = few ? first[0] * shape[3 - pass.axis] + first[3 - pass.axis] : worker;
    std::byte* const scratch = workspace + place * bundling.bytes(pass.real);
    bundling.as_columns ? lower_columns(pass, part, scratch) : lower_lines(pass, part, bundling.line_cells, scratch);
  });
}

}  // namespace tessella::detail
#endif
