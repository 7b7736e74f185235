#pragma once

#include <memory>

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

 private:
  friend class detail::Communicator;
  std::shared_ptr<detail::Transport> transport_;
};

}  // namespace tessella
