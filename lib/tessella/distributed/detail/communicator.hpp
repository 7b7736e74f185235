#pragma once

#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "tessella/distributed/detail/transport.hpp"
#include "tessella/distributed/ranks.hpp"

namespace tessella::detail {

/// The ranks of a run, and their collective calls, which all of them make in the same order.
///
/// Each such call begins with one small reduction, a barrier that counts the ranks which have failed. A rank that
/// throws goes to the next barrier, whichever that is, so no other waits for it in vain. Between a barrier and the end
/// of the messages that follow it, nothing may throw.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(const Ranks& ranks);
  /// One of so many ranks, which can plan but not talk.
  static Communicator for_planning(int size, int rank);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool alone() const { return size_ == 1; }
  bool is_root() const { return rank() == 0; }
  int node() const { return transport_ ? transport_->node : 0; }
  int node_rank() const { return transport_ ? transport_->node_rank : 0; }
  int node_size() const { return transport_ ? transport_->node_size : 1; }
  /// For messages that follow a barrier.
  Transport& transport() const { return *transport_; }

  double sum(double number) const;
  void barrier() const { sum(0); }
  bool any(bool holds) const { return sum(holds ? 1 : 0) > 0; }
  void all_reduce(std::span<double> numbers) const;
  /// What all ranks give, one after the other.
  std::string all_gather(const std::string& bytes) const;
  template <class T>
  std::vector<T> all_gather(const std::vector<T>& list) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::string all =
        all_gather(std::string(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(T)));
    std::vector<T> items(all.size() / sizeof(T));
    if (!items.empty()) std::memcpy(static_cast<void*>(items.data()), all.data(), all.size());
    return items;
  }
  /// The text of the lowest rank that has any.
  std::string first(const std::string& own) const;

  /// Runs `work`. If it throws on any rank, all return what `describe` says of the lowest one's exception.
  std::optional<std::string> attempt(const std::function<void()>& work,
                                     const std::function<std::string(const std::exception&)>& describe) const;

 private:
  /// Unwinds a rank that has not failed itself. It is no std::exception, so only `attempt` catches it.
  struct OtherFailed {};
  std::string lowest_text(const std::string& own) const;

  std::shared_ptr<Transport> transport_;
  int size_ = 1;
  int rank_ = 0;
};

}  // namespace tessella::detail
