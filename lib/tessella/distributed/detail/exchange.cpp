#include "tessella/distributed/detail/exchange.hpp"

#include <algorithm>

#include <utility>
#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/machine.hpp"
#include "tessella/core/tiles.hpp"

namespace tessella::detail {
namespace {

constexpr Index parcel_cells = Index{1} << 20;

template <class Allocate>
std::byte* at_least(std::pair<Buffer, std::size_t>& buffer, std::size_t bytes, const Allocate& allocate) {
  if (buffer.second < bytes) {
    buffer = {};
    buffer = {allocate("tessella::messages", bytes), bytes};
  }
  return buffer.first.get();
}

Box3 source_box(const Wish& wish) { return {wish.box.begin + wish.shift, wish.box.end + wish.shift}; }

/// The part of a wish that lies in `held`.
Wish granted(Wish wish, const Box3& held) {
  wish.box = intersection(wish.box, {held.begin - wish.shift, held.end - wish.shift});
  return wish;
}

}  // namespace

std::byte* Post::room(std::size_t bytes) const {
  return at_least(shared_->room, bytes, std::bind_front(&Space::allocate, space));
}

std::byte* Post::pinned_room(std::size_t bytes) const {
  return at_least(shared_->pinned, bytes, std::bind_front(&Space::allocate_pinned, space));
}

/// The arrays of one run.
struct Exchange::Ends {
  std::span<const Array> from, to;
  Order order;

  Array cells(const Parcel& parcel) const {
    const Wish& wish = parcel.wish;
    return parcel.outgoing ? from[wish.source].piece(source_box(wish)) : to[wish.target].piece(wish.box);
  }
  /// The same cells as they travel, in the same memory.
  Array message(const Parcel& parcel) const {
    const Array own = cells(parcel);
    return packed_array(own.data, from[parcel.wish.source].type, own.rank, own.box, order);
  }
  bool needs_packing(const Parcel& parcel) const {
    return cells(parcel).type != message(parcel).type || !same_cells(cells(parcel), message(parcel));
  }
};

Exchange::Exchange(Post post, const Order& order, const std::function<Box3(int)>& held,
                   const std::function<std::vector<Wish>(int)>& wanted)
    : post_(std::move(post)), order_(order) {
  const int own = post_.team.rank();
  const int size = post_.team.size();
  const std::vector<Wish> wishes = wanted(own);
  for (const Wish& wish : wishes) {
    if (const Wish part = granted(wish, held(own)); !part.box.empty()) local_.push_back(part);
  }
  for (int distance = 1; distance < size; ++distance) {
    const auto add = [&](const std::vector<Wish>& asked, const Box3& there, int peer, bool outgoing) {
      int serial = 0;
      for (const Wish& wish : asked) {
        const Box3 box = order(granted(wish, there).box);
        if (box.empty()) continue;
        for (const Box3 part : Tiles<3>(box, row_tile(box.extents(), {}, 1, parcel_cells)))
          parcels_.push_back(
              {{order.inverse()(part), wish.shift, wish.source, wish.target}, peer, outgoing, {distance, serial++}});
      }
    };
    const int receiver = (own + distance) % size;
    const int sender = (own + size - distance) % size;
    add(wishes, held(sender), sender, false);
    add(wanted(receiver), held(own), receiver, true);
  }
  std::sort(parcels_.begin(), parcels_.end(), [](const Parcel& a, const Parcel& b) {
    return std::tie(a.round, a.outgoing) < std::tie(b.round, b.outgoing);
  });
}

void Exchange::run(std::span<const Array> from, std::span<const Array> to,
                   const std::function<void()>& meanwhile) const {
  const Ends ends{from, to, order_};
  const auto copy_own = [&] {
    for (const Wish& wish : local_)
      copy_cells(post_.space, from[wish.source].piece(source_box(wish)), to[wish.target].piece(wish.box));
  };
  const auto each_batch = [&](const auto& visit) {
    for (auto first = parcels_.begin(), end = first; first != parcels_.end(); first = end) {
      end = std::find_if(first, parcels_.end(),
                         [&](const Parcel& next) { return !meanwhile && next.round != first->round; });
      visit(std::span(first, end));
    }
  };
  // Buffers are taken before the meeting, because that may fail.
  each_batch([&](std::span<const Parcel> batch) {
    std::size_t packed = 0;
    std::size_t all = 0;
    for (const Parcel& parcel : batch) {
      all += aligned(ends.message(parcel).bytes());
      if (ends.needs_packing(parcel)) packed += aligned(ends.message(parcel).bytes());
    }
    post_.room(packed);
    if (post_.stages()) post_.pinned_room(all);
  });
  post_.team.meet();
  const auto overlapped = [&] {
    copy_own();
    if (meanwhile) meanwhile();
  };
  each_batch([&](std::span<const Parcel> batch) {
    deliver(batch, ends, meanwhile ? std::function<void()>(std::ref(overlapped)) : nullptr);
  });
  if (!meanwhile || parcels_.empty()) overlapped();
}

void Exchange::deliver(std::span<const Parcel> parcels, const Ends& ends,
                       const std::function<void()>& meanwhile) const {
  const Space& space = post_.space;
  Wire& wire = post_.team.wire();
  // Calls `visit(parcel, message, address)` with the message in the space, and the address that MPI gets.
  const auto each = [&](bool outgoing, const auto& visit) {
    std::byte* room = post_.room(0);
    std::byte* pinned = post_.pinned_room(0);
    for (const Parcel& parcel : parcels) {
      Array message = ends.message(parcel);
      if (ends.needs_packing(parcel)) message.data = std::exchange(room, room + aligned(message.bytes()));
      void* address = post_.stages() ? std::exchange(pinned, pinned + aligned(message.bytes())) : message.data;
      if (parcel.outgoing == outgoing) visit(parcel, message, address);
    }
  };

  each(true, [&](const Parcel& parcel, const Array& message, void* address) {
    if (ends.needs_packing(parcel)) copy_cells(space, ends.cells(parcel), message);
    if (address != message.data) space.download(address, message.data, message.bytes());
  });
  if (space.on_device()) space.fence();  // MPI knows nothing of the stream
  each(false, [&](const Parcel& parcel, const Array& message, void* address) {
    wire.receive(parcel.peer, address, static_cast<int>(message.bytes()));
  });
  each(true, [&](const Parcel& parcel, const Array& message, void* address) {
    wire.send(parcel.peer, address, static_cast<int>(message.bytes()));
    post_.bytes_sent() += static_cast<double>(message.bytes());
  });
  try {
    if (meanwhile) meanwhile();
  } catch (...) {
    wire.wait();
    throw;
  }
  wire.wait();
  each(false, [&](const Parcel& parcel, const Array& message, void* address) {
    if (address != message.data) space.upload(message.data, address, message.bytes());
    if (ends.needs_packing(parcel)) copy_cells(space, message, ends.cells(parcel));
  });
}

}  // namespace tessella::detail
