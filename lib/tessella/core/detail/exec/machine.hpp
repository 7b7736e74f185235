#pragma once

#include <cstddef>
#include <string>

#include "tessella/core/box.hpp"

// Facts about the host, and the tiles that follow from them.
namespace tessella::detail {

/// One core's second-level cache.
Index cache_bytes();
/// What a core can cycle through again and again without much loss.
Index ring_cache_bytes();
/// Whether an output of this size would only push its inputs out of the caches.
bool worth_streaming(std::size_t bytes);
/// Threads that a host space would have.
int expected_threads();
/// The processor time that this process's control groups allow, in cores; infinity without a limit.
double core_quota();
/// What the machine and this process's control groups leave free.
std::size_t available_host_memory();
std::string processor_name();
/// Asks for large pages behind a fresh allocation, which makes first touches and strided walks cheaper.
void advise_large_pages(void* memory, std::size_t bytes);

/// Makes this thread treat subnormal numbers as 0, and returns the mode to restore.
std::uint64_t flush_subnormals();
void restore_float_mode(std::uint64_t mode);

/// `wanted`, cut to the shape; or, if it is all zero, whole rows that make up about `cells`, and a tile for each
/// worker.
Index3 row_tile(const Index3& shape, const Index3& wanted, int workers, Index cells = Index{1} << 16);
/// Shrinks `tile`, outermost axis first, until the workers have even loads. No side falls below `least`.
Index3 balanced_tile(const Index3& shape, Index3 tile, int workers, const Index3& least = {1, 1, 1024});

}  // namespace tessella::detail
