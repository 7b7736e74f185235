#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tessella {
namespace detail {
class Communicator;
class Transport;
}  // namespace detail

/// The processes that run a problem together. By default, this one alone; `ranks_of` in <tessella/distributed/mpi.hpp>
/// gives those of a communicator.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(std::shared_ptr<detail::Transport> transport) : transport_(std::move(transport)) {}

  /// The name and version of this build's MPI library, or nothing. Needs no initialised MPI.
  static std::string mpi_library();

  /// This process's number, from 0.
  int rank() const;
  int size() const;
  /// The lowest rank that shares this one's memory.
  int node() const;
  /// This process's number among the ranks that share its memory.
  int node_rank() const;
  int node_size() const;

  // All ranks make the following calls, in the same order. Inside `together`, they unwind if another rank has failed.

  /// Waits for all ranks.
  void barrier() const;
  /// What all ranks give, one after the other. The lengths may differ.
  std::string all_gather(const std::string& bytes) const;
  template <class T>
  std::vector<T> all_gather(const std::vector<T>& list) const {
    static_assert(std::is_trivially_copyable_v<T>, "tessella: ranks gather only trivially copyable items");
    const std::string all =
        all_gather(std::string(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T)));
    std::vector<T> items(all.size() / sizeof(T));
    if (!items.empty()) std::memcpy(static_cast<void*>(items.data()), all.data(), all.size());
    return items;
  }
  /// The text of the lowest rank whose own is not empty.
  std::string first_text(const std::string& own) const;

 private:
  friend class detail::Communicator;
  std::shared_ptr<detail::Transport> transport_;
};

}  // namespace tessella
