#include "tessella/regions/detail/cells.hpp"
#include "tessella/regions/detail/levels/threshold.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct RaiseAbove {
  Line<const T> in;
  Line<std::uint8_t> out;
  double level;
  std::uint8_t number;  ///< of the level

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    out(i) = (number > 0 ? out(i) : 0) + (static_cast<double>(in(i)) > level ? 1 : 0);
  }
};

}  // namespace

void classify(const Space& space, const Array& in, const std::vector<double>& levels, const Array& out) {
  visit_type(in.type, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 8) {
      for (std::size_t k = 0; k < levels.size(); ++k)
        for_numbers(
            "tessella::threshold", space, in.box.size(),
            RaiseAbove<T>{line_of<const T>(in), line_of<std::uint8_t>(out), levels[k], static_cast<std::uint8_t>(k)});
    }
  });
}

}  // namespace tessella::detail
