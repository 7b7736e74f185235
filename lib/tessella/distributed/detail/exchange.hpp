#pragma once

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/distributed/detail/communicator.hpp"

namespace tessella::detail {

/// A communicator for cells in one space, with the buffers that its messages pass through. Copies share those.
class Channel {
 public:
  Channel() = default;
  Channel(Communicator given_comm, Space given_space) : comm(std::move(given_comm)), space(std::move(given_space)) {}

  /// Whether messages have to pass through host memory.
  bool stages() const { return space.on_device() && !comm.transport().takes_device_memory; }
  /// These grow as needed, and keep no content.
  std::byte* buffer(std::size_t bytes) const;
  std::byte* pinned_buffer(std::size_t bytes) const;
  double& bytes_sent() const { return shared_->bytes_sent; }

  Communicator comm;
  Space space;

 private:
  struct Shared {
    std::pair<Buffer, std::size_t> buffer, pinned;
    double bytes_sent = 0;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

/// Cells that a rank wants: `box` of its array `target`, from `box + shift` of whoever holds array `source` there.
struct BoxRequest {
  Box3 box;
  Index3 shift{};
  int source = 0;
  int target = 0;
};

/// A planned copy from the boxes that the ranks hold to those that they want, between any layouts and types.
class Exchange {
 public:
  /// Cells travel in memory order `order`; those that lie so in an array are not copied to be sent or received.
  Exchange(Channel channel, const Order& order, const std::function<Box3(int)>& held,
           const std::function<std::vector<BoxRequest>(int)>& wanted);

  /// Collective. With `meanwhile`, all messages are under way while that runs. Without, they go one by one, so that
  /// the buffers stay small.
  void run(std::span<const Array> from, std::span<const Array> to, const std::function<void()>& meanwhile = {}) const;
  void run(const Array& from, const Array& to) const { run({&from, 1}, {&to, 1}); }

 private:
  struct Message {
    BoxRequest request;
    int peer;
    bool outgoing;
    std::pair<int, int> round;  ///< the same for its sender and its receiver
  };
  struct Ends;
  void deliver(std::span<const Message> messages, const Ends& ends, const std::function<void()>& meanwhile) const;

  Channel channel_;
  Order order_;
  std::vector<BoxRequest> local_;
  std::vector<Message> messages_;
};

}  // namespace tessella::detail
