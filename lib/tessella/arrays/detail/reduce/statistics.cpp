#include "tessella/arrays/detail/reduce/statistics.hpp"

#include "tessella/arrays/detail/portable.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/arrays/detail/reduce/statistics.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Takes `Ways` vectors at a time, so that the additions do not wait for each other. Returns the cells it took.
template <int Ways, class D>
Index accumulate_vectors(D d, const double* cells, Index count, Statistics& total) {
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  decltype(hn::Zero(d)) sum[Ways];
  decltype(hn::Zero(d)) squares[Ways];
  for (int way = 0; way < Ways; ++way) sum[way] = squares[way] = hn::Zero(d);
  auto least = hn::Set(d, total.least);
  auto most = hn::Set(d, total.most);
  Index i = 0;
  Index zeros = 0;
  for (; i + Ways * lanes <= count; i += Ways * lanes) {
    TESSELLA_UNROLL
    for (int way = 0; way < Ways; ++way) {
      const auto value = hn::LoadU(d, cells + i + way * lanes);
      sum[way] = hn::Add(sum[way], value);
      squares[way] = hn::MulAdd(value, value, squares[way]);
      least = hn::Min(least, value);
      most = hn::Max(most, value);
      zeros += static_cast<Index>(hn::CountTrue(d, hn::Eq(value, hn::Zero(d))));
    }
  }
  for (int way = 0; way < Ways; ++way) {
    total.sum += hn::GetLane(hn::SumOfLanes(d, sum[way]));
    total.squares += hn::GetLane(hn::SumOfLanes(d, squares[way]));
  }
  total.least = hn::GetLane(hn::MinOfLanes(d, least));
  total.most = hn::GetLane(hn::MaxOfLanes(d, most));
  total.cells += i;
  total.non_zero += i - zeros;
  return i;
}

void accumulate_row(const double* cells, Index count, Statistics& total) {
  const Index done = accumulate_vectors<4>(hn::ScalableTag<double>(), cells, count, total);
  if (done < count) accumulate_vectors<1>(hn::CappedTag<double, 1>(), cells + done, count - done, total);
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {
namespace {

HWY_EXPORT(accumulate_row);

constexpr Index row_cells = statistics_row_cells;

Statistics wide_integer_statistics(const void* cells, Type type, const bool* mask, Index count) {
  Statistics total;
  for (Index i = 0; i < count; ++i) {
    if (mask != nullptr && !mask[i]) continue;
    const auto value = load_as<Int128>(cells, type, i);
    const auto real = load_as<double>(cells, type, i);
    total.merge({value, value, value, 0, real * real, highest<double>, lowest<double>, 1, value != 0 ? 1 : 0});
  }
  return total;
}

Index partial_count(const Space& space) {
  return Index{space.workers()} * (space.is_portable() ? 64 : statistics_teams_each);
}

Statistics merged_portably(const Space& space, const Array& values, const bool* mask, std::byte* workspace) {
  std::vector<Statistics> partials(partial_count(space));
  portable_statistics(space, values, mask, reinterpret_cast<Statistics*>(workspace), std::ssize(partials));
  space.download(partials.data(), workspace, partials.size() * sizeof(Statistics));
  Statistics total;
  for (const Statistics& part : partials) total.merge(part);
  return total;
}

}  // namespace

Statistics row_statistics(const void* cells, Type type, const bool* mask, Index count) {
  if (exact_carrier(type) == Type::int128) return wide_integer_statistics(cells, type, mask, count);
  alignas(64) double row[row_cells];
  convert_row(cells, type, 1, row, Type::float64, 1, count);
  Index kept = mask == nullptr ? count : 0;
  for (Index i = 0; mask != nullptr && i < count; ++i) {
    row[kept] = row[i];
    kept += mask[i] ? 1 : 0;
  }
  Statistics total;
  HWY_DYNAMIC_DISPATCH(accumulate_row)(row, kept, total);
  if (!is_float(type)) total.set_wholes();
  return total;
}

std::size_t statistics_workspace(const Space& space) { return aligned(sizeof(Statistics) * partial_count(space)); }

Statistics statistics(const Space& space, const Array& values, const bool* mask, std::byte* workspace) {
  if (space.is_portable()) return merged_portably(space, values, mask, workspace);
  if constexpr (has_device) {
    if (space.on_device()) return statistics_on_device(space, values, mask, workspace);
  }
  auto* partials = reinterpret_cast<Statistics*>(workspace);
  std::uninitialized_fill_n(partials, space.workers(), Statistics{});
  const Box3 flat{{}, {1, 1, values.box.size()}};
  const Index size = size_of(values.type);
  space.for_tiles(
      "tessella::statistics", flat, row_tile(flat.end, {}, space.workers()), [&](const Box3& part, int worker) {
        Statistics of_tile;
        for (Index i = part.begin[2]; i < part.end[2]; i += row_cells) {
          of_tile.merge(row_statistics(static_cast<const std::byte*>(values.data) + i * size, values.type,
                                       mask != nullptr ? mask + i : nullptr, std::min(row_cells, part.end[2] - i)));
        }
        partials[worker].merge(of_tile);
      });
  Statistics total;
  for (int worker = 0; worker < space.workers(); ++worker) total.merge(partials[worker]);
  return total;
}

}  // namespace tessella::detail
#endif
