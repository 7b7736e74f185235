#include "tessella/arrays/detail/reduce/histogram.hpp"

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/arrays/detail/portable.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"

namespace tessella::detail {
namespace {

Index table_count(const Space& space) { return space.on_device() || space.is_portable() ? 1 : space.workers(); }

struct Memory {
  Arena arena{};
  Arena::Part edges;
  Arena::Parts tables;

  Memory(const Space& space, Index bins)
      : edges(arena.take((bins + 1) * sizeof(double))),
        tables(arena.take_each(table_count(space), (bins + Bins::outside) * sizeof(Index))) {}
};

void count_bytes(const Array& values, const bool* mask, const Box3& part, const Bins& bins, Index* counts) {
  // Four tables, so that a run of equal cells does not wait on one counter.
  std::uint32_t tables[4][256] = {};
  const auto* cells = static_cast<const std::uint8_t*>(values.data);
  for (Index i = part.begin[2]; i < part.end[2]; ++i) tables[i % 4][cells[i]] += mask == nullptr || mask[i] ? 1 : 0;
  for (int byte = 0; byte < 256; ++byte) {
    const int bin = bins(values.type == Type::int8 && byte > 127 ? byte - 256 : byte);
    counts[bin] += Index{tables[0][byte]} + tables[1][byte] + tables[2][byte] + tables[3][byte];
  }
}

void count_cells(const Array& values, const bool* mask, const Box3& part, const Bins& bins, Index* counts) {
  constexpr Index row_cells = 1024;
  double row[row_cells];
  for (Index first = part.begin[2]; first < part.end[2]; first += row_cells) {
    const Index count = std::min(row_cells, part.end[2] - first);
    convert_row(static_cast<const std::byte*>(values.data) + first * size_of(values.type), values.type, 1, row,
                Type::float64, 1, count);
    for (Index i = 0; i < count; ++i) {
      if (mask == nullptr || mask[first + i]) ++counts[bins(row[i])];
    }
  }
}

}  // namespace

std::size_t histogram_workspace(const Space& space, Index bins) { return Memory(space, bins).arena.bytes(); }

void count_bins(const Space& space, const Array& values, const bool* mask, const std::vector<double>& edges,
                std::vector<Index>& counts, std::byte* workspace) {
  const auto count = static_cast<int>(edges.size()) - 1;
  const double scale = count / (edges.back() - edges.front());
  const Memory memory(space, count);
  const Bins bins{memory.edges.in<double>(workspace), count, edges.front(), edges.back(),
                  std::isfinite(scale) ? scale : 0};
  space.upload(memory.edges.in(workspace), edges.data(), edges.size() * sizeof(double));
  auto* tables = memory.tables.in<Index>(workspace, 0);
  const auto pitch = static_cast<Index>(memory.tables.each / sizeof(Index));
  fill_cells(space, packed_array(tables, Type::int64, 1, {{}, {1, 1, pitch * table_count(space)}}), 0);

  if (space.is_portable()) {
    count_bins_portably(space, values, mask, bins, tables);
  } else if (!space.on_device()) {
    const Box3 flat{{}, {1, 1, values.box.size()}};
    space.for_tiles(
        "tessella::histogram", flat, row_tile(flat.end, {}, space.workers()), [&](const Box3& part, int worker) {
          (size_of(values.type) == 1 ? count_bytes : count_cells)(values, mask, part, bins, tables + worker * pitch);
        });
  } else if constexpr (has_device) {
    count_bins_on_device(space, values, mask, bins, tables);
  }
  std::vector<Index> partial(counts.size());
  for (Index worker = 0; worker < table_count(space); ++worker) {
    space.download(partial.data(), tables + worker * pitch, partial.size() * sizeof(Index));
    for (std::size_t bin = 0; bin < counts.size(); ++bin) counts[bin] += partial[bin];
  }
}

}  // namespace tessella::detail
