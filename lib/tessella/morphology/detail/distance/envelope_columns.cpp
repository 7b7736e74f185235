#include <algorithm>

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"
#include "tessella/morphology/detail/distance/envelope.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/distance/envelope_columns.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

// The host's envelope for lines that run along axis 1 and lie side by side. Each lane of a vector has a line, so that
// no cell is transposed and the lines share the search.
HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
struct ColumnBlock {
  using Tag = hn::CappedTag<T, block_cells>;
  using Vector = hn::Vec<Tag>;
  static constexpr int lanes = hn::MaxLanes(Tag());
  /// Outputs that are in registers at once.
  static constexpr int part = block_cells / 2;

  Vector best[block_cells];
  Vector worst;

  bool may_lower(const T* node, T rise) const {
    const Tag d;
    return !hn::AllFalse(d, hn::Lt(hn::Add(hn::LoadU(d, node), hn::Set(d, rise)), worst));
  }

  void lower(const T* f, Index stride, T weight, T offset) {
    const Tag d;
    T rises[2 * block_cells];
    for (int i = 0; i < 2 * block_cells; i += lanes) {
      const Vector gap = hn::Add(hn::Iota(d, static_cast<T>(i - (block_cells - 1))), hn::Set(d, offset));
      hn::StoreU(hn::Mul(hn::Set(d, weight), hn::Mul(gap, gap)), d, rises + i);
    }
    worst = hn::Set(d, lowest<T>);
    for (int first = 0; first < block_cells; first += part) {
      Vector outputs[part];
      TESSELLA_UNROLL
      for (int i = 0; i < part; ++i) outputs[i] = best[first + i];
      for (int j = 0; j < block_cells; ++j) {
        const Vector cells = hn::LoadU(d, f + j * stride);
        const T* own = rises + (first - j + block_cells - 1);
        asm("" : "+r"(own));  // or GCC shuffles the rises from one row's registers to the next's
        TESSELLA_UNROLL
        for (int i = 0; i < part; ++i) outputs[i] = hn::Min(outputs[i], hn::Add(cells, hn::Set(d, own[i])));
      }
      TESSELLA_UNROLL
      for (int i = 0; i < part; ++i) worst = hn::Max(worst, best[first + i] = outputs[i]);
    }
  }
};

/// The lines of a tile, as rows of cells and of their trees' nodes.
template <class T>
class Columns {
 public:
  Columns(const EnvelopePass& pass, const Box3& tile, T* scratch)
      : pass_(pass),
        rule_(pass.rule),
        tile_(tile),
        pitch_(round_up(tile.extent(2), block_cells)),
        length_(pass.in.box.extent(1)),
        blocks_(ceil_div(length_, block_cells)),
        nodes_(tree_nodes(blocks_)),
        results_(scratch),
        cells_(results_ + block_cells * pitch_),
        tree_(cells_ + blocks_ * block_cells * pitch_) {}

  void run() const {
    stage();
    for (Index count = blocks_, level = 0; count > 1; level += count, count = ceil_div(count, block_cells)) {
      for (Index i = 0; i < count; ++i)
        join(tree_ + (level + i) * pitch_, tree_ + (level + count + i / block_cells) * pitch_, i % block_cells == 0);
    }
    const Index origin = pass_.in.box.begin[1];
    for (Index own = (tile_.begin[1] - origin) / block_cells; origin + own * block_cells < tile_.end[1]; ++own) {
      for (Index x = 0; x < tile_.extent(2); x += ColumnBlock<T>::lanes) lower_block(own, x);
      store_block(origin + own * block_cells);
    }
  }

 private:
  HWY_INLINE void join(const T* HWY_RESTRICT row, T* HWY_RESTRICT node, bool is_first) const {
    const EnvelopeRule rule = rule_;
    for (Index x = 0; x < pitch_; ++x) node[x] = is_first ? row[x] : rule.joined(node[x], row[x]);
  }

  /// Spare lanes repeat the last line.
  void stage() const {
    constexpr Index lead = 8;
    const EnvelopeRule rule = rule_;
    const Array& in = pass_.in;
    const Index lines = tile_.extent(2);
    for (Index i = 0; i < length_; ++i) {
      const Index3 first{tile_.begin[0], in.box.begin[1] + i, tile_.begin[2]};
      T* const row = cells_ + i * pitch_;
      if (i + lead < length_) prefetch_bytes(in.address(first + Index3{0, lead, 0}), lines * size_of(in.type));
      load_row(in, first, lines, row);
      std::fill(row + lines, row + pitch_, row[lines - 1]);
      for (Index x = 0; x < pitch_; ++x) row[x] = rule.seeded(row[x]);
      join(row, tree_ + i / block_cells * pitch_, i % block_cells == 0);
      for (Index x = 0; x < pitch_; ++x) row[x] = is_nan(row[x]) ? highest<T> : row[x];
    }
    std::fill(cells_ + length_ * pitch_, tree_, highest<T>);
  }

  void lower_block(Index own, Index x) const {
    const typename ColumnBlock<T>::Tag d;
    const StagedLine<T> lines{cells_ + x, tree_ + x, block_cells * pitch_, pitch_, pitch_, blocks_, nodes_};
    ColumnBlock<T> block;
    block.worst = hn::Set(d, static_cast<T>(rule_.cap));
    std::fill_n(block.best, block_cells, block.worst);
    if (block.may_lower(lines.root(), 0)) lines.envelope(own, static_cast<T>(rule_.weight), block);
    const auto roots = hn::LoadU(d, lines.root());
    for (int i = 0; i < block_cells; ++i)
      hn::StoreU(hn::IfThenElse(hn::IsNaN(roots), roots, block.best[i]), d, results_ + i * pitch_ + x);
  }

  void store_block(Index first) const {
    const EnvelopeRule rule = rule_;
    for (Index y = greater(first, tile_.begin[1]); y < lesser(first + block_cells, tile_.end[1]); ++y) {
      T* const row = results_ + (y - first) * pitch_;
      for (Index x = 0; x < tile_.extent(2); ++x) row[x] = rule.finished(row[x]);
      store_row(pass_.out, {tile_.begin[0], y, tile_.begin[2]}, tile_.extent(2), row);
    }
  }

  const EnvelopePass& pass_;
  EnvelopeRule rule_;
  Box3 tile_;
  Index pitch_, length_, blocks_, nodes_;
  T* results_;
  T* cells_;
  T* tree_;
};

void lower_any_columns(const EnvelopePass& pass, const Box3& tile, void* scratch) {
  if (pass.real == Type::float32) return Columns<float>(pass, tile, static_cast<float*>(scratch)).run();
  Columns<double>(pass, tile, static_cast<double*>(scratch)).run();
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(lower_any_columns);

void lower_columns(const EnvelopePass& pass, const Box3& tile, void* scratch) {
  HWY_DYNAMIC_DISPATCH(lower_any_columns)(pass, tile, scratch);
}

}  // namespace tessella::detail
#endif
