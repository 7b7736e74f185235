#pragma once
#include <algorithm>

#include "reference.hpp"
#include "tessella/morphology/detail/plan/plan.hpp"
#include "tessella/morphology/detail/plan/window.hpp"

// Morphology by its definition.
namespace tessella::test {

inline Cells saturated(Cells cells, Type type) {
  const auto [low, high] = range_of(type);
  for (long double& value : cells.values)
    value = is_float(type) ? stored_value(type, value) : std::clamp(value, low, high);
  return cells;
}

class BruteForce {
 public:
  BruteForce(const Morphology& what, int rank, Type type) : what_(what), type_(type) {
    const Window window(what.element, rank, type);
    each_cell(window.reach(), [&](const Index3& offset) {
      if (window.has(offset))
        taps_.emplace_back(offset, is_float(type) ? stored_value(type, window.height(offset)) : window.height(offset));
    });
    flat_ = window.is_flat();
  }

  Cells operator()(const Cells& in) const {
    switch (what_.morph) {
      case Morph::dilate: return repeated(in, false, true);
      case Morph::erode: return repeated(in, true, true);
      case Morph::opening: return saturated(ordered(in, true), type_);
      case Morph::closing: return saturated(ordered(in, false), type_);
      case Morph::gradient: return difference(repeated(in, false), repeated(in, true));
      case Morph::white_tophat: return difference(in, ordered(in, true));
      case Morph::black_tophat: return difference(ordered(in, false), in);
      default: return percentile(in);
    }
  }

 private:
  /// The opening, which is nowhere above the input, or else the closing.
  Cells ordered(const Cells& in, bool opens) const {
    Cells out = repeated(repeated(in, opens), !opens);
    for (std::size_t i = 0; i < out.values.size(); ++i) {
      if (opens ? out.values[i] > in.values[i] : out.values[i] < in.values[i]) out.values[i] = in.values[i];
    }
    return out;
  }

  Cells difference(Cells a, const Cells& b) const {
    for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] = rounded_sum(a.values[i], -b.values[i]);
    return saturated(a, type_);
  }

  long double rounded_sum(long double a, long double b) const {
    if (type_ == Type::float32) return static_cast<float>(a) + static_cast<float>(b);
    return type_ == Type::float64 ? static_cast<double>(a) + static_cast<double>(b) : a + b;
  }

  Cells repeated(Cells cells, bool erodes, bool saturates = false) const {
    for (Index i = 0; i < what_.iterations; ++i)
      cells = saturates || flat_ ? saturated(once(cells, erodes), type_) : once(cells, erodes);
    return cells;
  }

  Cells once(const Cells& in, bool erodes) const {
    Cells out = in;
    const long double sign = erodes ? -1 : 1;
    each_cell(in.box(), [&](const Index3& cell) {
      long double best = lowest<double>;
      bool nans = false;
      bool numbers = false;
      for (const auto& [offset, height] : taps_) {
        const auto value =
            padded_cell(in, what_.rules, erodes || !what_.reflect_element ? cell + offset : cell - offset);
        if (!value) continue;
        (is_nan(*value) ? nans : numbers) = true;
        if (!is_nan(*value)) best = std::max(best, rounded_sum(sign * *value, height));
      }
      out[cell] = nans && (what_.nan == Nan::propagate || !numbers) ? not_a_number<double> : sign * best;
    });
    return out;
  }

  Cells percentile(const Cells& in) const {
    Cells out = in;
    each_cell(in.box(), [&](const Index3& cell) {
      std::vector<long double> window;
      for (const auto& tap : taps_) {
        if (const auto value = padded_cell(in, what_.rules, cell + tap.first)) window.push_back(*value);
      }
      if (window.empty() || std::any_of(window.begin(), window.end(), is_nan<long double>)) {
        out[cell] = is_float(type_) ? not_a_number<double> : 0;
        return;
      }
      const double q = what_.percentile < 0 ? what_.percentile + 100 : what_.percentile;
      const auto rank =
          q == 100 ? std::ssize(window) - 1 : static_cast<Index>(static_cast<double>(window.size()) * q / 100);
      std::nth_element(window.begin(), window.begin() + rank, window.end());
      out[cell] = window[rank];
    });
    return out;
  }

  Morphology what_;
  Type type_;
  bool flat_;
  std::vector<std::pair<Index3, long double>> taps_;
};

}  // namespace tessella::test
