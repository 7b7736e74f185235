#include "tessella/regions/detail/table/label_index.hpp"

#include <bit>

#include "tessella/arrays/detail/copy/copy.hpp"

namespace tessella::detail {
namespace {

/// Gives up once there are more labels than rows.
struct InsertLabels {
  Segments segments;
  LabelRows table;
  Line<std::uint64_t> labels;
  std::uint64_t* count;

  KOKKOS_FORCEINLINE_FUNCTION bool is_full() const {
    return *static_cast<volatile std::uint64_t*>(count) > labels.size();
  }

  KOKKOS_FORCEINLINE_FUNCTION void insert(std::uint64_t label) const {
    for (std::uint64_t slot = table.first_slot(label); table.slots(slot) != label && !is_full();
         slot = table.next_slot(slot)) {
      const std::uint64_t held = Kokkos::atomic_compare_exchange(&table.slots(slot), std::uint64_t{0}, label);
      if (held == label) return;
      if (held != 0) continue;
      const std::uint64_t row = Kokkos::atomic_fetch_add(count, std::uint64_t{1});
      table.rows(slot) = static_cast<Index>(row);
      if (row < labels.size()) labels(row) = label;
      return;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& segment) const {
    if (is_full()) return;
    std::uint64_t last = 0;
    segments.each_labelled(segment, [&](const Index3& /*cell*/, Index /*place*/, std::uint64_t label) {
      if (label != last) insert(last = label);
    });
  }
};

}  // namespace

LabelIndex::LabelIndex(const Space& space, const Segments& segments, Index usual_rows, std::byte* workspace) {
  for (Index most = usual_rows;; most *= 4) {
    if (most > usual_rows) {
      memory_ = nullptr;
      memory_ = space.allocate("tessella::labels", bytes_for(most));
    }
    auto* const count = reinterpret_cast<std::uint64_t*>(memory_ ? memory_.get() : workspace);
    rows_ = {Line<std::uint64_t>(count + 1, 2 * most),
             Line<Index>(reinterpret_cast<Index*>(count + 1 + 2 * most), 2 * most),
             std::countl_zero(static_cast<std::uint64_t>(most))};
    const Line<std::uint64_t> labels(count + 1 + 4 * most, most);
    fill_cells(space, array_of(Line<std::uint64_t>(count, 1 + 2 * most)), 0);
    segments.launch("tessella::measure::labels", space, InsertLabels{segments, rows_, labels, count});
    if (const auto found = static_cast<Index>(downloaded(space, count, 1)[0]); found <= most) {
      labels_ = downloaded(space, labels.data(), found);
      return;
    }
  }
}

}  // namespace tessella::detail
