#include "tessella/stencil/detail/row_reader.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "tessella/core/detail/rows.hpp"
#include "tessella/stencil/detail/stencil_input.hpp"

namespace tessella::detail {
namespace {

/// Reads further apart than this do not share a buffer.
constexpr Index widest_span = 256;

Index3 cache_tile(const GridJob& job, const Box3& reach) {
  Index cell_bytes = 0;
  for (const GridInput& input : job.inputs) cell_bytes += size_of(input.type);
  return stencil_tile(job.order(job.shape), job.order(job.tile), reach.extents(), cell_bytes, job.space.workers());
}

}  // namespace

RowReader::RowReader(const GridJob& job, const std::vector<Read>& reads, Index longest)
    : order_(job.order), longest_(longest), tile_(cache_tile(job, job.order(reach_of(reads)))) {
  for (const GridInput& input : job.inputs) edges_.push_back(input.edges.in_order(order_));
  const auto row_of = [](const Read& read) {
    return std::tuple(read.field, read.wide, read.offset[0], read.offset[1]);
  };
  std::vector<Read> turned = reads;
  for (Read& read : turned) read.offset = order_(read.offset);
  std::vector<int> numbers(reads.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::sort(numbers.begin(), numbers.end(), [&](int a, int b) {
    return std::pair(row_of(turned[a]), turned[a].offset[2]) < std::pair(row_of(turned[b]), turned[b].offset[2]);
  });
  for (const int number : numbers) {
    const Read& read = turned[number];
    if (sources_.empty() || row_of(sources_.back().first) != row_of(read) ||
        read.offset[2] - sources_.back().first.offset[2] > widest_span) {
      sources_.push_back({read, 0, scratch_bytes_});
      scratch_bytes_ += aligned((longest + widest_span) * (read.wide ? 8 : 4)) + 64;
    }
    Source& source = sources_.back();
    source.span = read.offset[2] - source.first.offset[2];
    source.readers.emplace_back(number, source.span * (read.wide ? 8 : 4));
  }
  scratch_bytes_ = aligned(scratch_bytes_);
}

template <class T>
const void* RowReader::fetch(const Source& source, const Array& field, const Index3& first, Index count,
                             std::byte* scratch) const {
  const Edges& edges = edges_[source.first.field];
  const Index3 cell = first + source.first.offset;
  const Ghost z = edges.axes[0].ghost(cell[0]);
  const Ghost y = edges.axes[1].ghost(cell[1]);
  const Index begin = cell[2];
  const Index end = begin + count + source.span;
  const auto [low, high] = inside_part(edges.axes[2], begin, end);
  const bool plain = z.plain() && y.plain();
  if (plain && low == begin && high == end && field.type == type_of<T>()) return field.at<T>({z.index, y.index, begin});

  T* row = reinterpret_cast<T*>(scratch + source.buffer);
  const bool constant = z.sign == 0 || y.sign == 0;
  if (low < high && !constant) load_row(field, {z.index, y.index, low}, high - low, row + (low - begin));
  for (Index x = low; !plain && x < high; ++x)
    row[x - begin] = edges.apply(z, y, {x, 1, 0}, constant ? T{} : row[x - begin]);
  const auto outside = [&](Index from, Index to) {
    for (Index at = from; at < to; ++at) {
      const Ghost x = edges.axes[2].ghost(at);
      const T value =
          constant || x.sign == 0 ? T{} : load_as<T>(field.data, field.type, field.offset({z.index, y.index, x.index}));
      row[at - begin] = plain ? x(value) : edges.apply(z, y, x, value);
    }
  };
  outside(begin, low);
  outside(high, end);
  return row;
}

void RowReader::read(std::span<const Array> in, const Index3& first, Index count, std::byte* scratch,
                     const void** rows) const {
  for (const Source& source : sources_) {
    const Array field = in[source.first.field].in_order(order_);
    const void* row = source.first.wide ? fetch<double>(source, field, first, count, scratch)
                                        : fetch<float>(source, field, first, count, scratch);
    for (const auto& [number, bytes] : source.readers) rows[number] = static_cast<const std::byte*>(row) + bytes;
  }
}

}  // namespace tessella::detail
