#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <vector>

#include "tessella/distributed/detail/messages/transport.hpp"
#include "tessella/distributed/ranks.hpp"

namespace tessella::detail {

/// The ranks of a run, and their collective calls, which all of them make in the same order.
///
/// Each such call begins with one small reduction, a barrier that counts the ranks which have failed. A rank that
/// throws goes to the next barrier, whichever that is, and raises an alarm that sends those who wait for messages there
/// too. So no rank waits in vain, and an exchange needs no collective call.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(const Ranks& ranks);
  /// One of so many ranks, which can plan but not talk.
  static Communicator for_planning(int size, int rank);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool alone() const { return size_ == 1; }
  /// Whether there are other ranks, and not only in a plan.
  bool talks() const { return transport_ != nullptr; }
  bool is_root() const { return rank() == 0; }
  int node() const { return transport_ ? transport_->node : 0; }
  int node_rank() const { return transport_ ? transport_->node_rank : 0; }
  int node_size() const { return transport_ ? transport_->node_size : 1; }
  Transport& transport() const { return *transport_; }

  std::int64_t collective_calls() const { return transport_ ? transport_->collective_calls : 0; }

  /// Runs `meanwhile`, if there is one, and waits for the messages that have been posted, even if it throws.
  void wait_after(const std::function<void()>& meanwhile) const;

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

  /// Runs `work` on the first rank, once no other has failed.
  template <class Work>
  void on_first_rank(const Work& work) const {
    barrier();
    if (is_root()) work();
  }

  /// Runs `work`. If it throws on any rank, all return what `describe` says of the lowest one's exception.
  std::optional<std::string> attempt(const std::function<void()>& work,
                                     const std::function<std::string(const std::exception&)>& describe) const;

 private:
  /// Unwinds a rank that has not failed itself. It is no std::exception, so only `attempt` catches it.
  struct OtherFailed {};
  /// The barrier. Returns how many ranks have failed, and the sum of the numbers.
  std::array<double, 2> count_failures(bool has_failed, double number) const;
  std::string lowest_text(const std::string& own) const;

  std::shared_ptr<Transport> transport_;
  int size_ = 1;
  int rank_ = 0;
};

}  // namespace tessella::detail
