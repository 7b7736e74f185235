#include "tessella/distributed/detail/exchange.hpp"

#include <algorithm>
#include <utility>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/tiles.hpp"

// Messages go in rounds, by the distance between the ranks' numbers. A rank may post any number of rounds at once: the
// earliest message that is still to be delivered has then been posted at both its ends.
namespace tessella::detail {
namespace {

constexpr std::size_t message_bytes = std::size_t{8} << 20;
/// The buffers of messages that travel together, without and with work to hide them behind.
constexpr std::size_t batch_bytes = std::size_t{16} << 20;
constexpr std::size_t overlapped_batch_bytes = std::size_t{256} << 20;
constexpr Index part_alignment = 16;

/// The part of a request that lies in `held`.
BoxRequest granted(BoxRequest request, const Box3& held) {
  request.box = intersection(request.box, shifted(held, Index3{} - request.shift));
  return request;
}

Array source_of(const BoxRequest& request, std::span<const Array> from) {
  return from[request.source].piece(shifted(request.box, request.shift));
}

}  // namespace

Exchange::Exchange(Channel channel, const Order& order, std::vector<Type> types, const BoxOfRank& held,
                   const std::function<BoxRequests(int)>& wanted)
    : channel_(std::move(channel)), order_(order), types_(std::move(types)) {
  const int own = channel_.comm.rank();
  const int size = channel_.comm.size();
  const BoxRequests requests = wanted(own);
  const Box3 here = held(own);
  for (const BoxRequest& request : requests) {
    if (const BoxRequest part = granted(request, here); !part.box.empty()) local_.push_back(part);
  }
  for (int distance = 1; distance < size; ++distance) {
    const int sender = (own + size - distance) % size;
    const int receiver = (own + distance) % size;
    add_messages(requests, held(sender), {{distance, 0}, false, sender});
    add_messages(wanted(receiver), here, {{distance, 0}, true, receiver});
  }
  std::ranges::stable_sort(messages_, {}, &Message::round);
  count_planned_run();
}

void Exchange::count_planned_run() const {
  for (const Message& message : messages_)
    channel_.bytes_planned() += message.outgoing ? static_cast<double>(message.bytes) : 0;
}

Exchange::Exchange(Channel channel, const Order& order, Type type, const BoxOfRank& held, const BoxOfRank& wanted)
    : Exchange(std::move(channel), order, std::vector{type}, held,
               [&](int rank) { return BoxRequests{{wanted(rank)}}; }) {}

std::size_t Exchange::bytes_of(const BoxRequest& part) const { return part.box.size() * size_of(types_[part.source]); }

void Exchange::add_messages(const BoxRequests& requests, const Box3& held, Message first) {
  Message message = std::move(first);
  for (BoxRequest part : requests) {
    const Box3 box = order_(granted(part, held).box);
    if (box.empty()) continue;
    const auto most_cells = static_cast<Index>(message_bytes) / size_of(types_[part.source]);
    for (const Box3 tile : Tiles<3>(box, row_tile(box.extents(), {}, 1, most_cells))) {
      part.box = order_.inverse()(tile);
      if (!message.parts.empty() && message.bytes + bytes_of(part) > message_bytes) {
        messages_.push_back(message);
        message = {{message.round.first, message.round.second + 1}, message.outgoing, message.peer};
      }
      message.parts.push_back(part);
      message.bytes = round_up(static_cast<Index>(message.bytes), part_alignment) + bytes_of(part);
    }
  }
  if (!message.parts.empty()) messages_.push_back(std::move(message));
}

Exchange::Batch Exchange::first_batch(Batch messages, std::size_t most) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < messages.size(); bytes += aligned(messages[count++].bytes)) {
    if (bytes >= most && messages[count].round != messages[count - 1].round) break;
  }
  return messages.first(count);
}

void Exchange::run(std::span<const Array> from, std::span<const Array> to,
                   const std::function<void()>& meanwhile) const {
  const auto own_work = [&] {
    copies_.clear();
    for (const BoxRequest& request : local_)
      copies_.push_back({source_of(request, from), to[request.target].piece(request.box)});
    copy_boxes(channel_.space, copies_, order_);
    if (meanwhile) meanwhile();
  };
  if (messages_.empty()) return own_work();
  for (Batch rest = messages_; !rest.empty();) {
    const Batch batch = first_batch(rest, meanwhile ? overlapped_batch_bytes : batch_bytes);
    deliver(batch, {from, to}, rest.size() == messages_.size() ? std::function<void()>(std::cref(own_work)) : nullptr);
    rest = rest.subspan(batch.size());
  }
}

void Exchange::list_copies(Batch batch, bool outgoing, const Ends& ends, std::byte* buffer) const {
  copies_.clear();
  for (const Message& message : batch) {
    if (message.outgoing != outgoing) continue;
    std::byte* next = std::exchange(buffer, buffer + aligned(message.bytes));
    for (const BoxRequest& part : message.parts) {
      const Array packed = packed_array(next, types_[part.source], 3, part.box, order_);
      next += round_up(static_cast<Index>(packed.bytes()), part_alignment);
      copies_.push_back(outgoing ? BoxCopy{source_of(part, ends.from), packed}
                                 : BoxCopy{packed, ends.to[part.target].piece(part.box)});
    }
  }
}

void Exchange::deliver(Batch batch, const Ends& ends, const std::function<void()>& meanwhile) const {
  const Space& space = channel_.space;
  std::size_t sent = 0;
  std::size_t received = 0;
  for (const Message& message : batch) (message.outgoing ? sent : received) += aligned(message.bytes);
  // Both hold the outgoing messages, and then the incoming ones.
  std::byte* const packed = channel_.buffer(sent + received);
  std::byte* const wire = channel_.stages() ? channel_.pinned_buffer(sent + received) : packed;

  list_copies(batch, true, ends, packed);
  copy_boxes(space, copies_, order_);
  if (wire != packed) space.download(wire, packed, sent);
  if (space.on_device()) space.fence();  // MPI knows nothing of the stream

  Transport& transport = channel_.comm.transport();
  std::byte* next = wire + sent;
  for (const Message& message : batch) {
    if (!message.outgoing)
      transport.receive(message.peer, std::exchange(next, next + aligned(message.bytes)), message.bytes);
  }
  next = wire;
  for (const Message& message : batch) {
    if (!message.outgoing) continue;
    transport.send(message.peer, std::exchange(next, next + aligned(message.bytes)), message.bytes);
    channel_.bytes_sent() += static_cast<double>(message.bytes);
  }
  channel_.comm.wait_after(meanwhile);

  if (wire != packed) space.upload(packed + sent, wire + sent, received);
  list_copies(batch, false, ends, packed + sent);
  copy_boxes(space, copies_, order_);
}

}  // namespace tessella::detail
