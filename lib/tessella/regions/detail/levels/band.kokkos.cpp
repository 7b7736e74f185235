#include "tessella/regions/detail/cells.hpp"
#include "tessella/regions/detail/levels/sample.hpp"

// Each part of the cells has its own Band, and those are merged in a fixed order, so a run repeats to the last digit.
namespace tessella::detail {
namespace {

/// The most parts that the host downloads and merges.
constexpr Index last_parts = 512;

Index part_count(const Space& space) { return space.on_device() ? Index{1024} * space.workers() : last_parts; }

/// A part takes every `step`th cell from its first.
template <class T>
struct TakeBands {
  Line<const T> values;
  const bool* mask;
  BandLimits limits;
  Band* parts;
  Index first_step, step, count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& part) const {
    Band band;
    const Index first = part[2] * first_step;
    const Index end = lesser(first + count * step, static_cast<Index>(values.size()));
    TESSELLA_UNROLL_BY_4
    for (Index i = first; i < end; i += step) {
      const auto value = static_cast<double>(values(i));
      const bool counts = (value >= limits.low) & (value <= limits.high) & (mask == nullptr || mask[i]);
      const double distance = counts ? value - limits.centre : 0;
      band.merge({counts ? 1.0 : 0.0, distance, distance * distance, counts ? value : highest<double>,
                  counts ? value : lowest<double>});
    }
    parts[part[2]] = band;
  }
};

struct MergeBands {
  Line<Band> parts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index part) const {
    Band band = parts(part);
    for (Index other = part + last_parts; other < static_cast<Index>(parts.size()); other += last_parts)
      band.merge(parts(other));
    parts(part) = band;
  }
};

}  // namespace

std::size_t band_workspace(const Space& space) { return part_count(space) * sizeof(Band); }

Band band_of(const Space& space, const Array& values, const bool* mask, const BandLimits& limits,
             std::byte* workspace) {
  const Index parts = lesser(part_count(space), values.box.size() / 64 + 1);
  const Index count = ceil_div(values.box.size(), parts);
  auto* const bands = reinterpret_cast<Band*>(workspace);
  visit_type(values.type, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 8) {
      const bool interleaves = space.on_device();
      for_cells("tessella::band", space, {{}, {1, 1, parts}}, {1, 1, interleaves ? block_threads : 1},
                TakeBands<T>{line_of<const T>(values), mask, limits, bands, interleaves ? 1 : count,
                             interleaves ? parts : 1, count});
    }
  });
  if (parts > last_parts) for_numbers("tessella::band::merge", space, last_parts, MergeBands{Line<Band>(bands, parts)});
  Band total;
  for (const Band& part : downloaded(space, bands, lesser(parts, last_parts))) total.merge(part);
  return total;
}

}  // namespace tessella::detail
