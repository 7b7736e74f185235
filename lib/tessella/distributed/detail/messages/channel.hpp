#pragma once

#include "tessella/core/detail/exec/space.hpp"
#include "tessella/distributed/detail/messages/communicator.hpp"

namespace tessella::detail {

/// A communicator for cells in one space, with the buffers that its messages pass through. Copies share those.
class Channel {
 public:
  Channel() = default;
  Channel(Communicator given_comm, Space given_space) : comm(std::move(given_comm)), space(std::move(given_space)) {}

  /// Whether messages have to pass through host memory.
  bool stages() const { return space.on_device() && !comm.transport().takes_device_memory; }
  /// These grow as needed, and keep no content.
  std::byte* buffer(std::size_t bytes) const { return at_least(shared_->buffer, bytes, &Space::allocate); }
  std::byte* pinned_buffer(std::size_t bytes) const {
    return at_least(shared_->pinned, bytes, &Space::allocate_pinned);
  }

  double& bytes_sent() const { return shared_->bytes_sent; }
  /// What this rank would send, were each exchange that has been planned to run once.
  double& bytes_planned() const { return shared_->bytes_planned; }

  Communicator comm;
  Space space;

 private:
  struct Memory {
    Buffer buffer;
    std::size_t bytes = 0;
  };
  struct Shared {
    Memory buffer, pinned;
    double bytes_sent = 0, bytes_planned = 0;
  };

  std::byte* at_least(Memory& memory, std::size_t bytes, decltype(&Space::allocate) allocate) const {
    if (memory.bytes < bytes) {
      memory = {};
      memory = {(space.*allocate)("tessella::messages", bytes), bytes};
    }
    return memory.buffer.get();
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace tessella::detail
