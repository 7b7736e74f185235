#pragma once

#include <string_view>

namespace tessella::detail {

/// A region of Kokkos Tools, for as long as it lives. Without a tool it costs one test.
class ProfilingRegion {
 public:
  explicit ProfilingRegion(std::string_view name);
  ProfilingRegion(const ProfilingRegion&) = delete;
  ProfilingRegion& operator=(const ProfilingRegion&) = delete;
  ~ProfilingRegion();

 private:
  bool is_open_;
};

}  // namespace tessella::detail
