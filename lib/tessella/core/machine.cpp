#include "tessella/core/machine.hpp"

#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::machine {

std::vector<std::string> spaces() { return detail::built_spaces(); }

std::vector<Device> devices() {
  const std::vector<detail::DeviceFacts> all = detail::devices();
  std::vector<Device> found;
  found.reserve(all.size());
  for (const detail::DeviceFacts& facts : all) found.push_back({facts.name, facts.memory});
  return found;
}

std::string processor() { return detail::processor_name(); }

std::string vector_instructions() { return detail::vector_target(); }

int expected_threads() { return detail::expected_threads(); }

int host_threads() { return detail::Space::default_instance(detail::Space::Kind::host).workers(); }

double core_quota() { return detail::core_quota(); }

std::size_t available_memory() { return detail::available_host_memory(); }

std::string cache_folder() { return detail::cache_folder(); }

std::string bytes_text(std::size_t bytes) { return detail::bytes_text(static_cast<double>(bytes)); }

}  // namespace tessella::machine
