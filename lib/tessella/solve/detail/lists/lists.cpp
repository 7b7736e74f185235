#include "tessella/solve/detail/lists/lists.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/distributed/detail/memory.hpp"

namespace tessella::detail::solver {

void Resources::require_room(std::size_t bytes, const std::string& what) const {
  constexpr std::size_t negligible = std::size_t{64} << 20;
  if (!comm().any(bytes > negligible)) return;
  if (const std::size_t free = memory_per_rank(space(), comm()); bytes > free) {
    fail("not enough memory: about ", bytes_text(static_cast<double>(bytes)), " is needed for ", what, ", but ",
         bytes_text(static_cast<double>(free)), " is available on ", space().name());
  }
}

Buffer Resources::allocate(std::size_t bytes) const {
  const Buffer memory = space().allocate("tessella::solve", bytes);
  account_->held += bytes;
  account_->peak = greater(account_->peak, account_->held);
  return {memory.get(), [memory, bytes, account = account_](std::byte* /*own*/) { account->held -= bytes; }};
}

}  // namespace tessella::detail::solver
