#include "tessella/distributed/detail/messages/communicator.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

Communicator::Communicator(const Ranks& ranks) : size_(ranks.transport_ ? ranks.transport_->size : 1) {
  if (size_ == 1) return;
  transport_ = ranks.transport_;
  rank_ = transport_->rank;
}

Communicator Communicator::for_planning(int size, int rank) {
  Communicator comm;
  comm.size_ = size;
  comm.rank_ = rank;
  return comm;
}

std::array<double, 2> Communicator::count_failures(bool has_failed, double number) const {
  std::array<double, 2> sums{has_failed ? 1.0 : 0.0, number};
  if (has_failed) transport_->raise_alarm();
  transport_->all_reduce(sums);
  if (sums[0] > 0) transport_->recover();
  return sums;
}

double Communicator::sum(double number) const {
  if (!transport_) return number;
  const auto [failures, total] = count_failures(false, number);
  if (failures > 0) throw OtherFailed();
  return total;
}

void Communicator::wait_after(const std::function<void()>& meanwhile) const {
  // After an alarm the barrier throws, and has dropped the messages before their buffers go.
  const auto wait = [&] {
    if (!transport_->wait()) barrier();
  };
  try {
    if (meanwhile) meanwhile();
  } catch (...) {
    wait();
    throw;
  }
  wait();
}

void Communicator::all_reduce(std::span<double> numbers) const {
  if (numbers.size() == 1) {
    numbers[0] = sum(numbers[0]);
  } else if (transport_ && !numbers.empty()) {
    barrier();
    transport_->all_reduce(numbers);
  }
}

std::string Communicator::all_gather(const std::string& bytes) const {
  barrier();
  return transport_ ? transport_->all_gather(bytes) : bytes;
}

std::string Communicator::lowest_text(const std::string& own) const {
  const std::string marks = transport_->all_gather(own.empty() ? "-" : "+");
  return transport_->all_gather(marks.find('+') == static_cast<std::size_t>(rank()) ? own : "");
}

std::string Communicator::first(const std::string& own) const {
  return transport_ && any(!own.empty()) ? lowest_text(own) : own;
}

std::optional<std::string> Communicator::attempt(
    const std::function<void()>& work, const std::function<std::string(const std::exception&)>& describe) const {
  barrier();  // so that all ranks are in the same attempt
  std::string own;
  try {
    work();
    barrier();
    return std::nullopt;
  } catch (const OtherFailed&) {
    return lowest_text({});
  } catch (const std::exception& error) {
    own = describe(error);
  } catch (...) {
    if (!transport_) throw;
    own = describe(Error("a step threw something that is no std::exception"));
  }
  if (!transport_) return own;
  return lowest_text(count_failures(true, 0)[0] < size_ ? text(own, " (on rank ", rank(), ")") : own);
}

}  // namespace tessella::detail
