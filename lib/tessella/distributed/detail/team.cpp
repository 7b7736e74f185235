#include "tessella/distributed/detail/team.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

Team::Team(const Ranks& ranks) : size_(ranks.wire_ ? ranks.wire_->size : 1) {
  if (size_ == 1) return;
  wire_ = ranks.wire_;
  rank_ = wire_->rank;
}

Team Team::for_planning(int size, int rank) {
  Team team;
  team.size_ = size;
  team.rank_ = rank;
  return team;
}

double Team::sum(double number) const {
  if (!wire_) return number;
  double failed_and_sum[2] = {0, number};
  wire_->add_up(failed_and_sum);
  if (failed_and_sum[0] > 0) throw OtherFailed();
  return failed_and_sum[1];
}

void Team::add_up(std::span<double> numbers) const {
  if (numbers.size() == 1) {
    numbers[0] = sum(numbers[0]);
  } else if (wire_ && !numbers.empty()) {
    meet();
    wire_->add_up(numbers);
  }
}

std::string Team::joined(const std::string& bytes) const {
  meet();
  return wire_ ? wire_->joined(bytes) : bytes;
}

std::string Team::lowest_text(const std::string& own) const {
  const std::string marks = wire_->joined(own.empty() ? "-" : "+");
  return wire_->joined(marks.find('+') == static_cast<std::size_t>(rank()) ? own : "");
}

std::string Team::first(const std::string& own) const { return wire_ && any(!own.empty()) ? lowest_text(own) : own; }

std::optional<std::string> Team::attempt(const std::function<void()>& work,
                                         const std::function<std::string(const std::exception&)>& describe) const {
  meet();  // so that all ranks are in the same attempt
  std::string own;
  try {
    work();
    meet();
    return std::nullopt;
  } catch (const OtherFailed&) {
    return lowest_text({});
  } catch (const std::exception& error) {
    own = describe(error);
  } catch (...) {
    if (!wire_) throw;
    own = describe(Error("a step threw something that is no std::exception"));
  }
  if (!wire_) return own;
  double failed_and_sum[2] = {1, 0};
  wire_->add_up(failed_and_sum);
  return lowest_text(failed_and_sum[0] < size_ ? text(own, " (on rank ", rank(), ")") : own);
}

}  // namespace tessella::detail
