#include "tessella/distributed/detail/exchange.hpp"

#include <algorithm>
#include <utility>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/tiles.hpp"

namespace tessella::detail {
namespace {

constexpr Index message_cells = Index{1} << 20;

template <class Allocate>
std::byte* at_least(std::pair<Buffer, std::size_t>& buffer, std::size_t bytes, const Allocate& allocate) {
  if (buffer.second < bytes) {
    buffer = {};
    buffer = {allocate("tessella::messages", bytes), bytes};
  }
  return buffer.first.get();
}

Box3 source_box(const BoxRequest& request) {
  return {request.box.begin + request.shift, request.box.end + request.shift};
}

/// The part of a request that lies in `held`.
BoxRequest granted(BoxRequest request, const Box3& held) {
  request.box = intersection(request.box, {held.begin - request.shift, held.end - request.shift});
  return request;
}

}  // namespace

std::byte* Channel::buffer(std::size_t bytes) const {
  return at_least(shared_->buffer, bytes, std::bind_front(&Space::allocate, space));
}

std::byte* Channel::pinned_buffer(std::size_t bytes) const {
  return at_least(shared_->pinned, bytes, std::bind_front(&Space::allocate_pinned, space));
}

/// The arrays of one run.
struct Exchange::Ends {
  std::span<const Array> from, to;
  Order order;

  Array cells(const Message& message) const {
    const BoxRequest& request = message.request;
    return message.outgoing ? from[request.source].piece(source_box(request)) : to[request.target].piece(request.box);
  }
  /// The same cells as they travel, in the same memory.
  Array packed(const Message& message) const {
    const Array own = cells(message);
    return packed_array(own.data, from[message.request.source].type, own.rank, own.box, order);
  }
  bool needs_packing(const Message& message) const {
    return cells(message).type != packed(message).type || !same_cells(cells(message), packed(message));
  }
};

Exchange::Exchange(Channel channel, const Order& order, const std::function<Box3(int)>& held,
                   const std::function<std::vector<BoxRequest>(int)>& wanted)
    : channel_(std::move(channel)), order_(order) {
  const int own = channel_.comm.rank();
  const int size = channel_.comm.size();
  const std::vector<BoxRequest> requests = wanted(own);
  for (const BoxRequest& request : requests) {
    if (const BoxRequest part = granted(request, held(own)); !part.box.empty()) local_.push_back(part);
  }
  for (int distance = 1; distance < size; ++distance) {
    const auto add = [&](const std::vector<BoxRequest>& asked, const Box3& there, int peer, bool outgoing) {
      int serial = 0;
      for (const BoxRequest& request : asked) {
        const Box3 box = order(granted(request, there).box);
        if (box.empty()) continue;
        for (const Box3 part : Tiles<3>(box, row_tile(box.extents(), {}, 1, message_cells)))
          messages_.push_back({{order.inverse()(part), request.shift, request.source, request.target},
                               peer,
                               outgoing,
                               {distance, serial++}});
      }
    };
    const int receiver = (own + distance) % size;
    const int sender = (own + size - distance) % size;
    add(requests, held(sender), sender, false);
    add(wanted(receiver), held(own), receiver, true);
  }
  std::sort(messages_.begin(), messages_.end(), [](const Message& a, const Message& b) {
    return std::tie(a.round, a.outgoing) < std::tie(b.round, b.outgoing);
  });
}

void Exchange::run(std::span<const Array> from, std::span<const Array> to,
                   const std::function<void()>& meanwhile) const {
  const Ends ends{from, to, order_};
  const auto copy_own = [&] {
    for (const BoxRequest& request : local_)
      copy_cells(channel_.space, from[request.source].piece(source_box(request)),
                 to[request.target].piece(request.box));
  };
  const auto each_batch = [&](const auto& visit) {
    for (auto first = messages_.begin(), end = first; first != messages_.end(); first = end) {
      end = std::find_if(first, messages_.end(),
                         [&](const Message& next) { return !meanwhile && next.round != first->round; });
      visit(std::span(first, end));
    }
  };
  // Buffers are taken before the barrier, because that may fail.
  each_batch([&](std::span<const Message> batch) {
    std::size_t packed = 0;
    std::size_t all = 0;
    for (const Message& message : batch) {
      all += aligned(ends.packed(message).bytes());
      if (ends.needs_packing(message)) packed += aligned(ends.packed(message).bytes());
    }
    channel_.buffer(packed);
    if (channel_.stages()) channel_.pinned_buffer(all);
  });
  channel_.comm.barrier();
  const auto overlapped = [&] {
    copy_own();
    if (meanwhile) meanwhile();
  };
  each_batch([&](std::span<const Message> batch) {
    deliver(batch, ends, meanwhile ? std::function<void()>(std::ref(overlapped)) : nullptr);
  });
  if (!meanwhile || messages_.empty()) overlapped();
}

void Exchange::deliver(std::span<const Message> messages, const Ends& ends,
                       const std::function<void()>& meanwhile) const {
  const Space& space = channel_.space;
  Transport& transport = channel_.comm.transport();
  // Calls `visit(message, packed, address)` with the message's cells in the space, and the address that MPI gets.
  const auto each = [&](bool outgoing, const auto& visit) {
    std::byte* buffer = channel_.buffer(0);
    std::byte* pinned = channel_.pinned_buffer(0);
    for (const Message& message : messages) {
      Array packed = ends.packed(message);
      if (ends.needs_packing(message)) packed.data = std::exchange(buffer, buffer + aligned(packed.bytes()));
      void* address = channel_.stages() ? std::exchange(pinned, pinned + aligned(packed.bytes())) : packed.data;
      if (message.outgoing == outgoing) visit(message, packed, address);
    }
  };

  each(true, [&](const Message& message, const Array& packed, void* address) {
    if (ends.needs_packing(message)) copy_cells(space, ends.cells(message), packed);
    if (address != packed.data) space.download(address, packed.data, packed.bytes());
  });
  if (space.on_device()) space.fence();  // MPI knows nothing of the stream
  each(false, [&](const Message& message, const Array& packed, void* address) {
    transport.receive(message.peer, address, static_cast<int>(packed.bytes()));
  });
  each(true, [&](const Message& message, const Array& packed, void* address) {
    transport.send(message.peer, address, static_cast<int>(packed.bytes()));
    channel_.bytes_sent() += static_cast<double>(packed.bytes());
  });
  try {
    if (meanwhile) meanwhile();
  } catch (...) {
    transport.wait();
    throw;
  }
  transport.wait();
  each(false, [&](const Message& message, const Array& packed, void* address) {
    if (address != packed.data) space.upload(packed.data, address, packed.bytes());
    if (ends.needs_packing(message)) copy_cells(space, packed, ends.cells(message));
  });
}

}  // namespace tessella::detail
