#include "tessella/core/detail/exec/space.hpp"

#include <atomic>
#include <utility>

#include "tessella/core/cancellation.hpp"
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

static_assert(has_device == !runs_on_host<DeviceExec>, "TESSELLA_HAS_DEVICE does not match this Kokkos");

template <class Exec>
using WorkerToken = Kokkos::Experimental::UniqueToken<Exec, Kokkos::Experimental::UniqueTokenScope::Global>;

template <class Memory>
using Bytes = Kokkos::View<char*, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class Memory>
Bytes<Memory> bytes_at(const void* data, std::size_t bytes) {
  return Bytes<Memory>(static_cast<char*>(const_cast<void*>(data)), bytes);
}

/// Large blocks all begin at the same place in a page. A kernel that walks many fields would then crowd their cells
/// into a few sets of each cache, so each block skips another number of bytes.
std::size_t next_stagger(const Space& space, std::size_t bytes) {
  static std::atomic<std::size_t> blocks = 0;
  return space.on_device() || bytes < std::size_t{4} << 20 ? 0 : blocks++ % 16 * (4096 + alignment);
}

/// `where` is an instance, which allocates on its own GPU, or a memory space.
template <class Memory, class Where>
Buffer allocate_in(const Space& space, const Where& where, const std::string& label, std::size_t bytes) {
  using Block = Kokkos::View<char*, Memory>;
  const std::size_t stagger = next_stagger(space, bytes);
  std::unique_ptr<Block> made;
  try {
    made = std::make_unique<Block>(Kokkos::view_alloc(where, Kokkos::WithoutInitializing, label),
                                   bytes + stagger + alignment);
  } catch (const std::exception&) {
    fail("out of memory: ", space.name(), " cannot allocate ", bytes_text(static_cast<double>(bytes)));
  }
  auto* block = reinterpret_cast<std::byte*>(made->data()) + stagger;
  if (!space.on_device()) advise_large_pages(block, bytes);
  // Work queued on the instance may still use the block when its last owner goes.
  const std::shared_ptr<Block> owner(made.release(), [space](const Block* freed) {
    space.fence();
    delete freed;
  });
  return {owner, block + (alignment - reinterpret_cast<std::uintptr_t>(block) % alignment) % alignment};
}

template <class Exec>
int count_multiprocessors(const Exec& exec) {
  if constexpr (requires { exec.cuda_device_prop(); }) {
    return exec.cuda_device_prop().multiProcessorCount;
  } else if constexpr (requires { exec.hip_device_prop(); }) {
    return exec.hip_device_prop().multiProcessorCount;
  } else {
    return greater(1, exec.concurrency() / 2048);
  }
}

int count_workers(const Space& space) {
  constexpr int typical_multiprocessors = 128;
  if (space.on_device()) return space.can_run() ? count_multiprocessors(device_of(space)) : typical_multiprocessors;
  if (!space.can_run()) return space.kind() == Space::Kind::serial ? 1 : expected_threads();
  int workers = 1;
  visit_host(space, [&]<class Exec>(const Exec& exec) { workers = WorkerToken<Exec>(exec).size(); });
  return workers;
}

}  // namespace

Space::Space(Kind kind, std::shared_ptr<const void> instance) : kind_(kind), instance_(std::move(instance)) {
  workers_ = count_workers(*this);
  const std::string own = name();
  portable_ = own != "OpenMP" && own != "Serial" && own != "Cuda";
}

bool Space::built(Kind kind) { return kind == Kind::host || (kind == Kind::serial ? has_serial : has_device); }

Space Space::default_instance(Kind kind) {
  if (kind == Kind::device) return erase_space(DeviceExec());
  return kind == Kind::serial ? erase_space(SerialExec()) : erase_space(HostExec());
}

std::string Space::name() const {
  if (kind_ == Kind::device) return DeviceExec::name();
  return kind_ == Kind::serial ? SerialExec::name() : HostExec::name();
}

void* Space::stream() const {
#ifdef KOKKOS_ENABLE_CUDA
  if (on_device()) return device_of(*this).cuda_stream();
#endif
  return nullptr;
}

void Space::fence() const {
  visit_space(*this, [](const auto& exec) { detail::fence(exec); });
}

Buffer Space::allocate(const std::string& label, std::size_t bytes) const {
  if (bytes == 0 || !can_run()) return nullptr;
  Buffer buffer;
  visit_space(*this, [&]<class Exec>(const Exec& exec) {
    buffer = allocate_in<typename Exec::memory_space>(*this, exec, label, bytes);
  });
  return buffer;
}

Buffer Space::allocate_pinned(const std::string& label, std::size_t bytes) const {
  return allocate_in<PinnedMemory>(*this, PinnedMemory(), label, bytes);
}

void Space::upload(void* to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  if (!on_device()) {
    std::memcpy(to, from, bytes);
  } else if constexpr (has_device) {
    Kokkos::deep_copy(device_of(*this), bytes_at<DeviceExec::memory_space>(to, bytes),
                      bytes_at<Kokkos::HostSpace>(from, bytes));
    fence();
  }
}

void Space::download(void* to, const void* from, std::size_t bytes) const {
  if (bytes == 0) return;
  if (!on_device()) {
    std::memcpy(to, from, bytes);
  } else if constexpr (has_device) {
    Kokkos::deep_copy(device_of(*this), bytes_at<Kokkos::HostSpace>(to, bytes),
                      bytes_at<DeviceExec::memory_space>(from, bytes));
    fence();
  }
}

void Space::walk_tiles(const char* label, const Box3& box, const Index3& tile, const void* work,
                       TileFunction call) const {
  thread_local std::string name;  // keeps its memory from launch to launch
  name = label;
  const std::atomic<bool>* cancelled = CancellationScope::flag();
  visit_host(*this, [&]<class Exec>(const Exec& exec) {
    const CancellationScope none(nullptr);  // nothing may throw inside a parallel region
    const WorkerToken<Exec> token(exec);
    launch_tiles(name, exec, box, tile, [&](const Box3& merged) {
      const int worker = token.acquire();
      const std::uint64_t mode = flushes_ ? flush_subnormals() : 0;
      for (const Box3 part : Tiles<3>(merged, tile)) {
        if (cancelled == nullptr || !cancelled->load(std::memory_order_relaxed)) call(work, part, worker);
      }
      if (flushes_) restore_float_mode(mode);
      token.release(worker);
    });
  });
  CancellationScope::throw_if_cancelled();
}

}  // namespace tessella::detail
