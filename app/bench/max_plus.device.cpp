#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "volumes.hpp"

namespace tessella::app {
namespace {

constexpr int ways = 16;
constexpr int rounds = 1024;

/// Each round has ways² taps, on values that the compiler cannot know.
template <class Word>
struct Spin {
  Word* words;
  KOKKOS_FUNCTION void operator()(const detail::Index3& thread) const {
    Word cells[ways];
    Word best[ways]{};
    for (int way = 0; way < ways; ++way) cells[way] = words[thread[2] * ways + way];
    Word height = cells[0];
    for (int round = 0; round < rounds; ++round) {
      TESSELLA_UNROLL
      for (int tap = 0; tap < ways; ++tap) {
        height += 1;
        TESSELLA_UNROLL
        for (int way = 0; way < ways; ++way) {
          if constexpr (std::is_floating_point_v<Word>) {
            best[way] = std::fmax(best[way], cells[(way + tap) % ways] + height);
          } else {
            best[way] = detail::add_max_int16s(cells[(way + tap) % ways], height, best[way]);
          }
        }
      }
    }
    for (int way = 0; way < ways; ++way) words[thread[2] * ways + way] = best[way];
  }
};

template <class Word>
double rate(const detail::Space& space, int lanes) {
  const Index threads = Index{4096} * space.workers();
  const RandomView<Word*, detail::DeviceExec> words(device_of(space), threads * ways);
  const double seconds = detail::median_seconds(
      space,
      [&] {
        detail::launch_threads("tessella::bench::max_plus", device_of(space), {{}, {1, 1, threads}}, {},
                               Spin<Word>{words.view.data()});
      },
      0.05);
  return static_cast<double>(threads) * rounds * ways * ways * lanes / seconds;
}

}  // namespace

double max_plus_rate_on_device(const detail::Space& space, detail::Type type) {
  return is_float(type) ? rate<float>(space, 1) : rate<std::uint32_t>(space, 2);
}

}  // namespace tessella::app
