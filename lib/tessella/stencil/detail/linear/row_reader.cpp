#include "tessella/stencil/detail/linear/row_reader.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/stencil/detail/apply/stencil_input.hpp"

namespace tessella::detail {
namespace {

/// Reads further apart than this do not share a buffer.
constexpr Index widest_span = 256;

constexpr Index cursor_bytes = 64;
/// Prefetching runs this far ahead.
constexpr Index bytes_ahead = 4096;

/// Joining pays for rows up to this long, while the shifted copies and their cells outside the grid are few.
constexpr Index longest_joined = 256;
constexpr Index most_buffers = 32;
constexpr Index most_outside = 160;

std::size_t joined_bytes(Index longest) { return aligned(longest * sizeof(double)) + 64; }

/// For each cell of rows without gaps, the value that lies `shift` further along its row.
template <class T>
void shift_rows(const std::byte* cells, Type type, const AxisEdges& axis, Index shift, Index rows, std::byte* buffer) {
  T* const to = reinterpret_cast<T*>(buffer);
  const Index length = axis.length;
  const Index count = rows * length;
  const Index outside = lesser(std::abs(shift), length);
  convert_row(cells + (shift > 0 ? outside * size_of(type) : 0), type, 1, to + (shift < 0 ? outside : 0), type_of<T>(),
              1, count - outside);
  for (Index x = shift > 0 ? length - outside : 0, end = x + outside; x < end; ++x) {
    const Ghost ghost = axis.ghost(x + shift);
    if (ghost.plain() && type == type_of<T>()) {
      for (Index row = 0; row < count; row += length)
        to[row + x] = reinterpret_cast<const T*>(cells)[row + ghost.index];
    } else {
      for (Index row = 0; row < count; row += length) to[row + x] = ghost(load_as<T>(cells, type, row + ghost.index));
    }
  }
}

Index3 cache_tile(const GridJob& job, const Box3& reach) {
  Index cell_bytes = 0;
  for (const GridInput& input : job.inputs) cell_bytes += size_of(input.type);
  return stencil_tile(job.order(job.box.extents()), job.order(job.tile), reach.extents(), cell_bytes,
                      job.space.workers());
}

}  // namespace

RowReader::RowReader(const GridJob& job, const std::vector<Read>& reads, Index longest, bool may_join)
    : order_(job.order), longest_(longest), tile_(cache_tile(job, job.order(reach_of(reads)))) {
  for (const GridInput& input : job.inputs) edges_.push_back(input.edges.in_order(order_));
  const Box3 reach = order_(reach_of(reads));
  steady_ = {-reach.begin[1], order_(job.shape)[1] - reach.end[1] + 1};
  const auto row_of = [](const Read& read) {
    return std::tuple(read.field, read.wide, read.offset[0], read.offset[1]);
  };
  reads_ = reads;
  for (Read& read : reads_) read.offset = order_(read.offset);
  std::vector<int> numbers(reads.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::sort(numbers.begin(), numbers.end(), [&](int a, int b) {
    return std::pair(row_of(reads_[a]), reads_[a].offset[2]) < std::pair(row_of(reads_[b]), reads_[b].offset[2]);
  });
  for (const int number : numbers) {
    const Read& read = reads_[number];
    if (sources_.empty() || row_of(sources_.back().first) != row_of(read) ||
        read.offset[2] - sources_.back().first.offset[2] > widest_span) {
      sources_.push_back({read, 0, scratch_bytes_});
      scratch_bytes_ += cursor_bytes + aligned((longest + widest_span) * (read.wide ? 8 : 4)) + 128;
    }
    Source& source = sources_.back();
    source.span = read.offset[2] - source.first.offset[2];
    source.readers.emplace_back(number, source.span * (read.wide ? 8 : 4));
  }

  const Index length = order_(job.shape)[2];
  Index buffers = 0;
  Index outside = 0;
  for (const Read& read : reads_) {
    buffers += read.offset[2] != 0 || job.inputs[read.field].type != real_type(read.wide) ? 1 : 0;
    outside += std::abs(read.offset[2]);
  }
  if (may_join && length <= longest_joined && buffers <= most_buffers && outside <= most_outside) {
    most_joined_ = longest / greater<Index>(1, length);
    scratch_bytes_ = std::max<std::size_t>(scratch_bytes_, buffers * joined_bytes(longest));
  }
  scratch_bytes_ = aligned(scratch_bytes_);
}

bool RowReader::joins(const Call& call, const Box3& tile) const {
  const int axis = order_.logical[1];
  const Index length = tile.extent(2);
  return most_joined_ > 1 && !call.in.empty() && length == edges_[0].axes[2].length &&
         call.in[0].stride[axis] == length && call.out[0].stride[axis] == length;
}

bool RowReader::read_joined(std::span<const Array> in, const Index3& first, Index joined, std::byte* scratch,
                            const void** rows, const void** upcoming) const {
  std::fill_n(upcoming, in.size(), nullptr);
  for (const auto& [number, offset, wide] : reads_) {
    const AxisEdges(&axes)[3] = edges_[number].axes;
    const Ghost z = axes[0].ghost(first[0] + offset[0]);
    if (!z.plain()) return false;
    const Array& field = in[number];
    const std::byte* cells = field.address(order_.inverse()(Index3{z.index, first[1] + offset[1], 0}));
    upcoming[number] = std::max<const void*>(upcoming[number], cells + bytes_ahead, std::less());
    if (offset[2] == 0 && field.type == real_type(wide)) {
      *rows++ = cells;
      continue;
    }
    (wide ? shift_rows<double> : shift_rows<float>)(cells, field.type, axes[2], offset[2], joined, scratch);
    *rows++ = scratch;
    scratch += joined_bytes(longest_);
  }
  return true;
}

template <class T>
__attribute__((always_inline)) inline const void* RowReader::fetch(const Source& source, const Cursor& at,
                                                                   const Ghost& z, const Ghost& y,
                                                                   std::byte* scratch) const {
  const bool plain = z.plain() && y.plain();
  if (plain && at.low == at.begin && at.high == at.end && at.type == type_of<T>())
    return at.row + at.begin * Index{sizeof(T)};

  // The cells inside begin on a cache line, as they mostly do in the field.
  constexpr Index line = 64 / sizeof(T);
  T* const row = reinterpret_cast<T*>(scratch + source.buffer + cursor_bytes) + (line - (at.low - at.begin) % line);
  const Edges& edges = edges_[source.first.field];
  const bool constant = z.factor == 0 || y.factor == 0;
  if (at.low < at.high && !constant) {
    convert_row(at.row + at.low * size_of(at.type), at.type, 1, row + (at.low - at.begin), type_of<T>(), 1,
                at.high - at.low);
  }
  if (!plain) apply_ghosts(edges, z, y, row + (at.low - at.begin), at.high - at.low);
  for (const auto& [from, to] : {std::pair(at.begin, at.low), {at.high, at.end}}) {
    for (Index index = from; index < to; ++index) {
      const Ghost x = edges.axes[2].ghost(index);
      const T value = constant || x.factor == 0 ? T{} : load_as<T>(at.row, at.type, x.index);
      row[index - at.begin] = plain ? x(value) : edges.apply(z, y, x, value);
    }
  }
  return row;
}

bool RowReader::read(std::span<const Array> in, const Index3& first, Index count, std::byte* scratch, const void** rows,
                     const void** upcoming) const {
  static_assert(sizeof(Cursor) <= cursor_bytes);
  bool plain = true;
  for (const Source& source : sources_) {
    const Array field = in[source.first.field].in_order(order_);
    const AxisEdges(&axes)[3] = edges_[source.first.field].axes;
    const Index3 cell = first + source.first.offset;
    const Ghost z = axes[0].ghost(cell[0]);
    const Ghost y = axes[1].ghost(cell[1]);
    const Index end = cell[2] + count + source.span;
    const auto [low, high] = inside_part(axes[2], cell[2], end);
    const Cursor& at = *new (scratch + source.buffer) Cursor{field.address({z.index, y.index, 0}),
                                                             field.stride[1] * size_of(field.type),
                                                             cell[2],
                                                             low,
                                                             high,
                                                             end,
                                                             field.type};
    const void* row =
        source.first.wide ? fetch<double>(source, at, z, y, scratch) : fetch<float>(source, at, z, y, scratch);
    for (const auto& [number, bytes] : source.readers) rows[number] = static_cast<const std::byte*>(row) + bytes;
    upcoming[source.first.field] = at.row + low * size_of(at.type) + bytes_ahead;  // a field's last source leads
    plain &= z.plain();
  }
  return plain;
}

void RowReader::advance(std::byte* scratch, const void** rows, const void** upcoming) const {
  constexpr Ghost inside{0, 1, 0};
  for (const Source& source : sources_) {
    Cursor& at = *std::launder(reinterpret_cast<Cursor*>(scratch + source.buffer));
    at.row += at.stride;
    const void* row = source.first.wide ? fetch<double>(source, at, inside, inside, scratch)
                                        : fetch<float>(source, at, inside, inside, scratch);
    for (const auto& [number, bytes] : source.readers) rows[number] = static_cast<const std::byte*>(row) + bytes;
    upcoming[source.first.field] = at.row + at.low * size_of(at.type) + 2 * at.stride;
  }
}

}  // namespace tessella::detail
