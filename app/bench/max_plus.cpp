#include "bench.hpp"
#include "tessella/core/detail/exec/timing.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/max_plus.cpp"
// foreach_target.h comes first.
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::app::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Returns the number of taps. One load feeds all the accumulators, so arithmetic is the only limit.
template <class T>
double spin(int rounds) {
  constexpr int ways = HWY_TARGET == HWY_AVX3 ? 12 : 7;
  constexpr int taps = 256;
  const hn::ScalableTag<T> d;
  T table[taps + hn::MaxLanes(d)];
  for (volatile T& value : table) value = 1;
  decltype(hn::Zero(d)) cells[ways];
  decltype(hn::Zero(d)) best[ways];
  for (int way = 0; way < ways; ++way) best[way] = cells[way] = hn::LoadU(d, table + way);
  for (int round = 0; round < rounds; ++round) {
    for (int tap = 0; tap < taps; ++tap) {
      const auto height = hn::Set(d, table[tap]);
      TESSELLA_UNROLL
      for (int way = 0; way < ways; ++way) best[way] = hn::Max(best[way], hn::Add(cells[way], height));
    }
  }
  for (int way = 1; way < ways; ++way) best[0] = hn::Max(best[0], best[way]);
  [[maybe_unused]] const volatile T kept = hn::GetLane(best[0]);
  return static_cast<double>(rounds) * taps * ways * static_cast<double>(hn::Lanes(d));
}

double spin_any(bool real, int rounds) { return real ? spin<float>(rounds) : spin<std::int16_t>(rounds); }

}  // namespace tessella::app::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::app {

HWY_EXPORT(spin_any);

double max_plus_rate(const detail::Space& space, detail::Type type) {
  if constexpr (detail::has_device) {
    if (space.on_device()) return max_plus_rate_on_device(space, type);
  }
  constexpr int rounds = 20000;
  const double seconds = detail::median_seconds(space, [&] {
    space.for_tiles("tessella::bench::max_plus", {{}, {1, 1, space.workers()}}, {1, 1, 1},
                    [&](const detail::Box3&, int) {
                      HWY_DYNAMIC_DISPATCH(spin_any)
                      (is_float(type), rounds);
                    });
  });
  return HWY_DYNAMIC_DISPATCH(spin_any)(is_float(type), 1) * rounds * space.workers() / seconds;
}

}  // namespace tessella::app
#endif
