#pragma once

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/distributed/detail/messages/channel.hpp"

namespace tessella::detail {

using BoxOfRank = std::function<Box3(int)>;

/// Cells that a rank wants: `box` of its array `target`, from `box + shift` of whoever holds array `source` there.
struct BoxRequest {
  Box3 box;
  Index3 shift{};
  int source = 0;
  int target = 0;
};
using BoxRequests = std::vector<BoxRequest>;

/// A planned copy from the boxes that the ranks hold to those that they want, between any layouts and types. What goes
/// to one rank is packed into one message, or into several of some MiB. It makes no collective call.
class Exchange {
 public:
  /// `types` are those of the sources. Cells travel in memory order `order`.
  Exchange(Channel channel, const Order& order, std::vector<Type> types, const BoxOfRank& held,
           const std::function<BoxRequests(int)>& wanted);
  /// For one array, of which each rank wants one box.
  Exchange(Channel channel, const Order& order, Type type, const BoxOfRank& held, const BoxOfRank& wanted);

  /// All ranks run their exchanges in one order. Messages are under way while `meanwhile` runs.
  void run(std::span<const Array> from, std::span<const Array> to, const std::function<void()>& meanwhile = {}) const;
  void run(const Array& from, const Array& to) const { run({&from, 1}, {&to, 1}); }

  /// Notes one more run of it in `Channel::bytes_planned`, which has the first.
  void count_planned_run() const;

 private:
  struct Message {
    std::pair<int, int> round;  ///< the same for its sender and its receiver
    bool outgoing;
    int peer;
    BoxRequests parts{};
    std::size_t bytes = 0;
  };
  struct Ends {
    std::span<const Array> from, to;
  };
  using Batch = std::span<const Message>;

  std::size_t bytes_of(const BoxRequest& part) const;
  /// Adds the messages that bring what `requests` ask of `held`, beginning with `first`.
  void add_messages(const BoxRequests& requests, const Box3& held, Message first);
  /// Whole rounds from the front, whose buffers take about `most` bytes.
  static Batch first_batch(Batch messages, std::size_t most);
  /// Lists the copies that pack or unpack the messages of one direction, which lie in `buffer`.
  void list_copies(Batch batch, bool outgoing, const Ends& ends, std::byte* buffer) const;
  void deliver(Batch batch, const Ends& ends, const std::function<void()>& meanwhile) const;

  Channel channel_;
  Order order_;
  std::vector<Type> types_;
  BoxRequests local_;
  std::vector<Message> messages_;
  mutable std::vector<BoxCopy> copies_;  ///< keeps its memory from run to run
};

}  // namespace tessella::detail
