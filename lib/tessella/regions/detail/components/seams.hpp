#pragma once

#include <optional>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/distributed/detail/messages/route.hpp"

namespace tessella::detail {

/// Knows which regions go on in other ranks' blocks. A region's part in a block is a piece, and each rank numbers its
/// own. A rank keeps only the pieces at its own faces. All calls are collective.
class Seams {
 public:
  /// Two pieces that touch, each as `piece` names it. One rank that knows of it is enough.
  using Link = std::array<Index, 2>;
  /// With up to 2^17 ranks, a double holds a piece's name.
  static constexpr int number_bits = 36;
  static Index piece(int rank, Index number) { return Index{rank} << number_bits | number; }

  /// For one rank, which has no seams.
  Seams() = default;
  Seams(const Space& space, const Communicator& comm, std::vector<Link> links);

  /// The numbers of this rank's pieces that have a link, ascending.
  const std::vector<Index>& numbers() const { return numbers_; }

  /// Takes a value for each of `numbers`, and gives each the combination of its whole region's.
  template <class T, class Combine>
  std::vector<T> combined(const std::vector<T>& values, const Combine& combine) const {
    if (!to_roots_) return values;
    std::vector<T> parts = to_roots_->send(values);
    std::vector<std::optional<T>> totals(numbers_.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::optional<T>& total = totals[roots_[i]];
      total = total ? combine(*total, parts[i]) : parts[i];
    }
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = totals[roots_[i]].value_or(parts[i]);
    return to_roots_->reply(parts);
  }

  /// The items at `numbers` of a list in the space's memory.
  template <class T>
  std::vector<T> picked(T* list) const {
    std::vector<T> values(numbers_.size());
    transfer(list, values.data(), sizeof(T), false);
    return values;
  }
  template <class T>
  void put(T* list, std::vector<T> values) const {
    transfer(list, values.data(), sizeof(T), true);
  }
  /// `combined`, in place in such a list.
  template <class T, class Combine>
  void all_reduce(T* list, const Combine& combine) const {
    put(list, combined(picked(list), combine));
  }

 private:
  /// In picks.kokkos.cpp. An item has 4 or 8 bytes.
  void transfer(void* list, void* values, int item_bytes, bool to_list) const;

  Space space_;
  std::vector<Index> numbers_;
  std::optional<Route> to_roots_;
  std::vector<Index> roots_;  ///< for each piece that `to_roots_` brings, its root's place in `numbers_`
};

}  // namespace tessella::detail
