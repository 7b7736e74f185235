#pragma once

#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// The values of a `for`'s variable.
class Sweep {
 public:
  /// Throws if a pattern matches no file.
  Sweep(const Model& model, const State& state, const Step& loop);

  Index size() const { return size_; }
  double operator[](Index pass) const {
    return listed_.empty() ? static_cast<double>(first_ + pass * step_) : listed_[pass];
  }
  bool rises() const;

 private:
  std::vector<double> listed_;
  Index first_ = 0, step_ = 1, size_ = 0;
};

}  // namespace tessella::detail
