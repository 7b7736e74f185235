#include "tessella/regions/detail/cells.hpp"
#include "tessella/regions/detail/components/seams.hpp"

namespace tessella::detail {
namespace {

struct Pick {
  CellBits list, picked;
  const Index* places;
  bool to_list;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    to_list ? list.store(places[i], picked(i)) : picked.store(i, list(places[i]));
  }
};

}  // namespace

void Seams::transfer(void* list, void* values, int item_bytes, bool to_list) const {
  const std::size_t count = numbers_.size();
  if (count == 0) return;
  const Buffer memory = space_.allocate("tessella::seams", count * (sizeof(Index) + item_bytes));
  auto* const places = reinterpret_cast<Index*>(memory.get());
  const Type type = item_bytes == 4 ? Type::uint32 : Type::uint64;
  space_.upload(places, numbers_.data(), count * sizeof(Index));
  if (to_list) space_.upload(places + count, values, count * item_bytes);
  for_numbers("tessella::seams", space_, std::ssize(numbers_),
              Pick{CellBits({list, type}), CellBits({places + count, type}), places, to_list});
  if (!to_list) space_.download(values, places + count, count * item_bytes);
}

}  // namespace tessella::detail
