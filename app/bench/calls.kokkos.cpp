#include "tessella/tessella.hpp"
#include "volumes.hpp"

namespace tessella::app {
namespace {

template <class T>
using Cells = Neighbours<T, 3>;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T laplacian(const Cells<T>& n) {
  return n(-1, 0, 0) + n(1, 0, 0) + n(0, -1, 0) + n(0, 1, 0) + n(0, 0, -1) + n(0, 0, 1) - 6 * n(0, 0, 0);
}

template <class T>
struct AddOne {
  KOKKOS_FUNCTION T operator()(T x) const { return x + 1; }
};
template <class T>
struct Heat {
  KOKKOS_FUNCTION T operator()(const Cells<T>& u) const { return u(0, 0, 0) + 0.1F * laplacian(u); }
};
template <class T>
struct GrayScott {
  KOKKOS_FUNCTION Kokkos::Array<T, 2> operator()(const Cells<T>& us, const Cells<T>& vs) const {
    const T u = us(0, 0, 0);
    const T v = vs(0, 0, 0);
    return {u + 0.1F * laplacian(us) - u * v * v + 0.04F * (1 - u), v + 0.05F * laplacian(vs) + u * v * v - 0.1F * v};
  }
};

template <class Exec>
double time_reference_dilation(const Bench& bench, const Exec& exec) {
  const RandomView<float*, Exec> in(exec, reference_outputs + reference_taps - 1);
  const RandomView<float*, Exec> out(exec, reference_outputs);
  const RandomView<float*, detail::HostExec> all_heights(detail::HostExec(), 2 * reference_outputs);
  const Element element = heights(
      Kokkos::subview(all_heights.view, std::pair(2 * reference_outputs - reference_taps, 2 * reference_outputs)));
  return detail::median_seconds(bench.space, [&] {
    dilate(exec, in.view, out.view, element, {.extent = Extent::valid, .reflect_element = false});
  });
}

template <class T, class Exec, class Layout>
double time_on_volumes(const Bench& bench, const Exec& exec, Layout /*layout*/, Call call) {
  const Index n = bench.side;
  const RandomView<T***, Exec, Layout> in(exec, n, n, n);
  const RandomView<T***, Exec, Layout> out(exec, n, n, n);
  const auto time = [&](const auto& work) { return detail::median_seconds(bench.space, work); };
  switch (call) {
    case Call::copy: return time([&] { copy(exec, in.view, out.view); });
    case Call::transform: return time([&] { transform("tessella::bench", exec, in.view, out.view, AddOne<T>()); });
    case Call::for_each:
      return time([&] { for_each("tessella::bench", exec, in.view, Increment<decltype(in.view)>{in.view}); });
    case Call::for_each_wide:
      return time([&] { for_each("tessella::bench", exec, in.view, Increment<decltype(in.view), Index>{in.view}); });
    case Call::seven_point:
      return time(
          [&] { apply_stencil<1>("tessella::bench", exec, in.view, out.view, Boundary::reflect(), Heat<T>()); });
    case Call::gray_scott: {
      const RandomView<T***, Exec, Layout> v(exec, n, n, n);
      const RandomView<T***, Exec, Layout> next(exec, n, n, n);
      return time([&] {
        apply_stencil<1>("tessella::bench", exec, std::tuple(in.view, v.view), std::tuple(out.view, next.view),
                         Boundary::periodic(), GrayScott<T>());
      });
    }
    default: {
      using Other =
          std::conditional_t<std::is_same_v<Layout, Kokkos::LayoutLeft>, Kokkos::LayoutRight, Kokkos::LayoutLeft>;
      const typename RandomView<T***, Exec, Other>::View turned(out.view.data(), n, n, n);
      return time([&] { copy(exec, in.view, turned); });
    }
  }
}

}  // namespace

Timing time_call(const Bench& bench, Call call) {
  if (call == Call::reference_dilation)
    return {on_space(bench, [&](const auto& exec) { return time_reference_dilation(bench, exec); }), "library call"};
  return {on_space_and_layout(bench,
                              [&](const auto& exec, auto layout) {
                                return bench.real == detail::Type::float64 && call != Call::copy
                                           ? time_on_volumes<double>(bench, exec, layout, call)
                                           : time_on_volumes<float>(bench, exec, layout, call);
                              }),
          "library call"};
}

}  // namespace tessella::app
