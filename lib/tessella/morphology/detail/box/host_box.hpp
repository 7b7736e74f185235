#pragma once

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/morphology/detail/flat/key_loops.hpp"

namespace tessella::detail {

/// A box kernel of the host. `Kernel::march(in, target, tile, scratch)` computes a tile, in memory order.
template <class Key, class Kernel>
class HostBox : public SubtractingOperation {
 public:
  void run_subtracting(const Array& in, const Array& out, std::byte* workspace,
                       const Subtraction& subtraction) const override {
    const Array source = in.in_order(order_);
    const Array target = out.in_order(order_);
    const bool streams = tile_[2] * sizeof(Key) >= 256 && worth_streaming(target.bytes());
    space_.for_tiles("tessella::morphology::box", target.box, tile_, [&](const Box3& tile, int worker) {
      static_cast<const Kernel*>(this)->march(source, {target, streams, subtraction}, tile,
                                              scratch_.in<Key>(workspace, worker));
      if (streams) finish_streaming();
    });
  }

  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 protected:
  explicit HostBox(const Pass& pass)
      : space_(pass.space), order_(pass.order), stream_{key_pass<Key>(pass), pass.in_type} {}

  Space space_;
  Order order_;
  KeyStream<Key> stream_;
  Index3 tile_{};
  Arena arena_;
  Arena::Parts scratch_;
};

}  // namespace tessella::detail
