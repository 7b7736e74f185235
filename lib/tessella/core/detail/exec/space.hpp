#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// Whether this build has a GPU back end. Calls into *.device.cpp files stand behind `if constexpr` on it.
#ifdef TESSELLA_HAS_DEVICE
inline constexpr bool has_device = true;
#else
inline constexpr bool has_device = false;
#endif

/// Memory of a space, freed with its last owner.
using Buffer = std::shared_ptr<std::byte>;

/// Workspaces are cut into parts that begin at multiples of this.
inline constexpr Index alignment = 256;
inline std::size_t aligned(std::size_t bytes) { return round_up(static_cast<Index>(bytes), alignment); }

/// A Kokkos execution space instance without its type, so that most of the library needs no Kokkos header.
/// A space without an instance can plan but not run, and needs no initialised Kokkos.
class Space {
 public:
  enum class Kind { host, serial, device };

  Space() = default;
  Space(Kind kind, std::shared_ptr<const void> instance);

  /// Whether this build has that kind of space.
  static bool built(Kind kind);
  static Space default_instance(Kind kind);
  static Space for_planning(Kind kind) { return {kind, nullptr}; }

  /// This space, with host tiles that treat subnormal numbers as 0 if `flushes`. GPUs compute with them at full speed.
  Space flushing_subnormals(bool flushes) const {
    Space other = *this;
    other.flushes_ = flushes;
    return other;
  }

  /// This space, on which operations are planned with their portable kernels if `portable`, or if it has no others.
  Space with_portable_kernels(bool portable) const {
    Space other = *this;
    other.portable_ |= portable;
    return other;
  }
  bool is_portable() const { return portable_; }

  Kind kind() const { return kind_; }
  bool on_device() const { return has_device && kind_ == Kind::device; }
  bool can_run() const { return instance_ != nullptr; }
  const void* instance() const { return instance_.get(); }
  /// Kokkos's name for it: "OpenMP", "Cuda", ...
  std::string name() const;
  /// Host threads that may call a tile function, or the device's multiprocessors.
  int workers() const { return workers_; }
  /// The stream of a Cuda instance.
  void* stream() const;

  void fence() const;
  /// Not initialised.
  Buffer allocate(const std::string& label, std::size_t bytes) const;
  /// Host memory that a device copies to and from at full speed.
  Buffer allocate_pinned(const std::string& label, std::size_t bytes) const;
  /// From and to host memory. Both wait until the bytes have arrived.
  void upload(void* to, const void* from, std::size_t bytes) const;
  void download(void* to, const void* from, std::size_t bytes) const;

  /// On a host space: calls `work(tile, worker)` for each tile of `box`, in parallel.
  template <class Work>
  void for_tiles(const char* label, const Box3& box, const Index3& tile, const Work& work) const {
    walk_tiles(label, box, tile, &work, [](const void* erased, const Box3& part, int worker) {
      (*static_cast<const Work*>(erased))(part, worker);
    });
  }

 private:
  using TileFunction = void (*)(const void*, const Box3&, int);
  void walk_tiles(const char* label, const Box3& box, const Index3& tile, const void* work, TileFunction call) const;

  Kind kind_ = Kind::host;
  std::shared_ptr<const void> instance_;
  int workers_ = 1;
  bool flushes_ = false;
  bool portable_ = false;
};

/// A plan's constant tables, gathered on the host and sent to the space in one allocation.
class Tables {
 public:
  /// Returns the table's place, for `at`.
  template <class T>
  std::size_t add(const std::vector<T>& values) {
    const std::size_t place = aligned(host_.size());
    host_.resize(place + values.size() * sizeof(T));
    if (!values.empty()) std::memcpy(host_.data() + place, values.data(), values.size() * sizeof(T));
    return place;
  }
  void send(const Space& space) {
    if (!space.on_device() || !space.can_run() || host_.empty()) return;
    device_ = space.allocate("tessella::tables", host_.size());
    space.upload(device_.get(), host_.data(), host_.size());
  }
  template <class T>
  const T* at(std::size_t place) const {
    return reinterpret_cast<const T*>((device_ ? device_.get() : host_.data()) + place);
  }

 private:
  std::vector<std::byte> host_;
  Buffer device_;
};

}  // namespace tessella::detail
