#pragma once

#include "tessella/distributed/detail/messages/transport.hpp"
#include "tessella/distributed/ranks.hpp"

namespace tessella::app {

/// The first of several ranks, whose messages go nowhere and take no time. It does all the rest of a rank's work, on
/// halos that mean nothing.
class LoneRank final : public detail::Transport {
 public:
  static Ranks of(int ranks) {
    const auto transport = std::make_shared<LoneRank>();
    transport->size = ranks;
    transport->takes_device_memory = true;
    return Ranks(transport);
  }

  void all_reduce(std::span<double> /*numbers*/) override {}
  std::string all_gather(std::string_view bytes) override { return std::string(bytes); }
  void all_to_all(std::span<std::int64_t> /*numbers*/) override {}
  void send(int /*peer*/, const void* /*data*/, std::size_t /*bytes*/) override {}
  void receive(int /*peer*/, void* /*data*/, std::size_t /*bytes*/) override {}
  bool wait() override { return true; }
  void raise_alarm() override {}
  void recover() override {}
};

}  // namespace tessella::app
