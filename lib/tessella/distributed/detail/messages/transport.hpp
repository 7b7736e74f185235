#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tessella::detail {

/// The few calls that tessella needs of MPI, so that no other file includes its header.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Replaces each number by its sum over the ranks. It passes an alarm on while it waits.
  virtual void all_reduce(std::span<double> numbers) = 0;
  /// The bytes of all ranks, one after the other.
  virtual std::string all_gather(std::string_view bytes) = 0;
  /// Sends each rank its number, and replaces that by the one which the rank sends here.
  virtual void all_to_all(std::span<std::int64_t> numbers) = 0;
  /// These two only begin. Messages between two ranks keep their order.
  virtual void send(int peer, const void* data, std::size_t bytes) = 0;
  virtual void receive(int peer, void* data, std::size_t bytes) = 0;
  /// Returns false, with messages still under way, if some rank has raised the alarm.
  virtual bool wait() = 0;

  /// Ends the `wait` of every rank. The alarm goes from each to the next, round the ring.
  virtual void raise_alarm() = 0;
  /// Collective, after an alarm: drops all messages that are under way, and the alarm.
  virtual void recover() = 0;

  std::int64_t collective_calls = 0;
  int rank = 0;
  int size = 1;
  int node = 0;  ///< the lowest rank that shares this one's memory
  int node_rank = 0;
  int node_size = 1;
  bool takes_device_memory = false;
};

}  // namespace tessella::detail
