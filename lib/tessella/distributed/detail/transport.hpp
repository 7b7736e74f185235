#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tessella::detail {

/// The few calls that tessella needs of MPI, so that no other file includes its header.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Replaces each number by its sum over the ranks.
  virtual void all_reduce(std::span<double> numbers) = 0;
  /// The bytes of all ranks, one after the other.
  virtual std::string all_gather(std::string_view bytes) = 0;
  /// These two only begin. Messages between two ranks keep their order.
  virtual void send(int peer, const void* data, int bytes) = 0;
  virtual void receive(int peer, void* data, int bytes) = 0;
  virtual void wait() = 0;

  int rank = 0;
  int size = 1;
  int node = 0;  ///< the lowest rank that shares this one's memory
  int node_rank = 0;
  int node_size = 1;
  bool takes_device_memory = false;
};

/// The name and version of this build's MPI library, or nothing.
std::string mpi_library();

}  // namespace tessella::detail
