#pragma once

#include <memory>

namespace tessella {
namespace detail {
class Team;
class Wire;
}  // namespace detail

/// The processes that run a problem together. By default, this one alone; `ranks_of` in <tessella/distributed/mpi.hpp>
/// gives those of a communicator.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(std::shared_ptr<detail::Wire> wire) : wire_(std::move(wire)) {}

 private:
  friend class detail::Team;
  std::shared_ptr<detail::Wire> wire_;
};

}  // namespace tessella
