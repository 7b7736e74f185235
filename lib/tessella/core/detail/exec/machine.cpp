#include "tessella/core/detail/exec/machine.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>

#include "tessella/core/tiles.hpp"

namespace tessella::detail {
namespace {

/// What follows `key` on the first line of the file that starts with it.
std::string entry(const std::filesystem::path& file, const std::string& key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(key)) return line.substr(key.size());
  }
  return {};
}

std::size_t count_in(const std::string& digits) { return std::strtoull(digits.c_str(), nullptr, 10); }
double number_at(const std::filesystem::path& file, const std::string& key = {}) {
  return static_cast<double>(std::strtoll(entry(file, key).c_str(), nullptr, 10));
}

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The least that `limit(folder)` gives for this process's control group and its parents. `controller` names a
/// hierarchy of version 1, or is empty for version 2.
template <class Limit>
double tightest(const std::string& controller, const Limit& limit) {
  std::filesystem::path group;
  std::ifstream stream("/proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {  // "NUMBER:CONTROLLER,CONTROLLER:GROUP"
    const std::size_t first = line.find(':') + 1;
    const std::size_t end = line.find(':', first);
    if (("," + line.substr(first, end - first) + ",").find("," + controller + ",") != std::string::npos)
      group = line.substr(end + 1);
  }
  double least = unlimited;
  for (group = group.relative_path();; group = group.parent_path()) {
    least = std::min(least, limit(std::filesystem::path("/sys/fs/cgroup") / controller / group));
    if (group.empty()) return least;
  }
}

/// Page cache can be reclaimed, so it counts as available. Shared memory, such as a file in /dev/shm, cannot.
double available_to_group(const std::string& controller, const char* limit_file, const char* own_key,
                          const char* shared_key) {
  return tightest(controller, [&](const std::filesystem::path& folder) {
    const double limit = number_at(folder / limit_file);
    const double used = number_at(folder / "memory.stat", own_key) + number_at(folder / "memory.stat", shared_key);
    return limit > 0 ? std::max(0.0, limit - used) : unlimited;
  });
}

/// Under `ulimit -v` or `ulimit -d`.
double available_to_process(decltype(RLIMIT_AS) resource, const char* used_key) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
  return std::max(0.0, static_cast<double>(limit.rlim_cur) - 1024 * number_at("/proc/self/status", used_key));
}

}  // namespace

Index cache_bytes() {
  static const Index bytes = std::clamp<Index>(sysconf(_SC_LEVEL2_CACHE_SIZE), Index{256} << 10, Index{2} << 20);
  return bytes;
}

Index ring_cache_bytes() {
#ifdef __x86_64__
  if (__builtin_cpu_is("amd")) return Index{3} << 20;  // its third level is nearly as fast as its second
#endif
  return cache_bytes() * 3 / 5;
}

bool worth_streaming(std::size_t bytes) {
  static const auto last_level =
      static_cast<std::size_t>(std::clamp<Index>(sysconf(_SC_LEVEL3_CACHE_SIZE), Index{8} << 20, Index{32} << 20));
  return bytes >= last_level / 2;
}

int expected_threads() {
  if (const char* asked = std::getenv("OMP_NUM_THREADS"); asked != nullptr && count_in(asked) > 0) {
    return static_cast<int>(std::min<std::size_t>(count_in(asked), 4096));
  }
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

double core_quota() {
  const auto version_two = [](const std::filesystem::path& folder) {
    const std::string limit = entry(folder / "cpu.max", "");  // "QUOTA PERIOD" or "max PERIOD"
    const auto quota = static_cast<double>(count_in(limit));
    return quota > 0 ? quota / static_cast<double>(count_in(limit.substr(limit.find(' ') + 1))) : unlimited;
  };
  const auto version_one = [](const std::filesystem::path& folder) {
    const double quota = number_at(folder / "cpu.cfs_quota_us");
    return quota > 0 ? quota / number_at(folder / "cpu.cfs_period_us") : unlimited;
  };
  return std::min(tightest("", version_two), tightest("cpu", version_one));
}

std::size_t available_host_memory() {
  double free = number_at("/proc/meminfo", "MemAvailable:") * 1024;
  if (free == 0) free = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  return static_cast<std::size_t>(
      std::min({free, available_to_group("", "memory.max", "anon ", "shmem "),
                available_to_group("", "memory.high", "anon ", "shmem "),
                available_to_group("memory", "memory.limit_in_bytes", "total_rss ", "total_shmem "),
                available_to_process(RLIMIT_AS, "VmSize:"), available_to_process(RLIMIT_DATA, "VmData:")}));
}

std::string processor_name() {
  static const std::string name = entry("/proc/cpuinfo", "model name");
  const auto start = name.find_first_not_of("\t :");
  return start == std::string::npos ? "unknown processor" : name.substr(start);
}

void advise_large_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t page = std::size_t{2} << 20;
  const std::size_t skipped = (page - reinterpret_cast<std::uintptr_t>(memory) % page) % page;
  if (bytes >= skipped + page)
    madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
}

std::uint64_t flush_subnormals() {
  std::uint64_t mode = 0;
#if defined(__x86_64__)
  mode = __builtin_ia32_stmxcsr();
  restore_float_mode(mode | 0x8040);  // flush to zero, and denormals are zero
#elif defined(__aarch64__)
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  restore_float_mode(mode | 1U << 24);
#endif
  return mode;
}

void restore_float_mode([[maybe_unused]] std::uint64_t mode) {
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode));
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(mode));
#endif
}

Index3 balanced_tile(const Index3& shape, Index3 tile, int workers, const Index3& least) {
  for (int axis = 0; axis < 3; ++axis) tile[axis] = even_length(shape[axis], tile[axis]);
  const auto even = [&] {
    const Index tiles = Tiles<3>({{}, shape}, tile).size();
    return tiles * 100 >= round_up(tiles, workers) * 92;
  };
  for (int axis = 0; axis < 3; ++axis) {
    while (!even() && tile[axis] > least[axis]) tile[axis] = even_length(shape[axis], tile[axis] - 1);
  }
  return tile;
}

Index3 row_tile(const Index3& shape, const Index3& wanted, int workers, Index cells) {
  if (wanted[2] > 0) return Tiles<3>({{}, shape}, wanted).shape();
  Index3 tile{};
  for (int axis = 2; axis >= 0; --axis) {
    tile[axis] = even_length(shape[axis], cells);
    cells /= tile[axis];
  }
  return balanced_tile(shape, tile, workers);
}

}  // namespace tessella::detail
