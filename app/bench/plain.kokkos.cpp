#include "volumes.hpp"

namespace tessella::app {
namespace {

using detail::Index3;

template <class View>
struct AddOne {
  View in, out;
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const { out(i, j, k) = in(i, j, k) + 1; }
};
template <class View>
struct Permute {
  View in, out;
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const { out(i, j, k) = in(k, j, i); }
};
template <class View>
struct SevenPoint {
  View in, out;
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    out(i, j, k) = 0.4F * in(i, j, k) + 0.1F * (in(i - 1, j, k) + in(i + 1, j, k) + in(i, j - 1, k) + in(i, j + 1, k) +
                                                in(i, j, k - 1) + in(i, j, k + 1));
  }
};
struct Dilation {
  const float* in;
  const float* heights;
  float* out;
  KOKKOS_FUNCTION void operator()(int i) const {
    float best = detail::lowest<float>;
    for (int k = 0; k < reference_taps; ++k) best = detail::greater(best, in[i + k] + heights[k]);
    out[i] = best;
  }
};
template <class View>
struct WindowMax {
  View in, out;
  const Index3* offsets;
  int count;
  KOKKOS_FUNCTION int clamped(Index index, int axis) const {
    return detail::lesser(detail::greater(static_cast<int>(index), 0), in.extent_int(axis) - 1);
  }
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    auto best = in(i, j, k);
    for (int n = 0; n < count; ++n)
      best = detail::greater(
          best, in(clamped(i + offsets[n][0], 0), clamped(j + offsets[n][1], 1), clamped(k + offsets[n][2], 2)));
    out(i, j, k) = best;
  }
};

/// The time of `run(all)`. If that is long, it is scaled from a run of a part that takes a tenth of a second or more.
template <class Run>
double scaled_seconds(const detail::Space& space, Index least, Index all, const Run& run) {
  for (Index part = std::min(least, all);; part = std::min(4 * part, all)) {
    const double seconds = detail::median_seconds(
        space, [&] { run(part); }, 0);
    if (part == all || seconds >= 0.1) return seconds * static_cast<double>(all) / static_cast<double>(part);
  }
}

template <class Exec>
double time_dilation(const Bench& bench, const Exec& exec) {
  const RandomView<float*, Exec> in(exec, reference_outputs + 2 * reference_taps);
  const RandomView<float*, Exec> out(exec, reference_outputs);
  const Dilation kernel{in.view.data(), in.view.data() + reference_outputs + reference_taps, out.view.data()};
  return scaled_seconds(bench.space, 4096, reference_outputs, [&](Index count) {
    Kokkos::parallel_for("tessella::bench::plain", Kokkos::RangePolicy<Exec>(exec, 0, count), kernel);
  });
}

template <class Exec, class Kernel>
void launch(const Exec& exec, const Index3& begin, const Index3& end, const Kernel& kernel) {
  Kokkos::parallel_for(
      "tessella::bench::plain",
      Kokkos::MDRangePolicy<Exec, Kokkos::Rank<3>>(exec, {begin[0], begin[1], begin[2]}, {end[0], end[1], end[2]}),
      kernel);
}

template <class Exec, class Layout>
double time_on_volumes(const Bench& bench, const Exec& exec, Layout /*layout*/, Plain plain) {
  const Index n = bench.side;
  const RandomView<float***, Exec, Layout> in(exec, n, n, n);
  const RandomView<float***, Exec, Layout> out(exec, n, n, n);
  using View = decltype(in.view);
  const auto time = [&](Index margin, const auto& kernel) {
    return detail::median_seconds(
        bench.space,
        [&] {
          launch(exec, {margin, margin, margin}, {n - margin, n - margin, n - margin}, kernel);
        },
        0.2);
  };
  switch (plain) {
    case Plain::add_one: return time(0, AddOne<View>{in.view, out.view});
    case Plain::increment: return time(0, Increment<View>{in.view});
    case Plain::permute: return time(0, Permute<View>{in.view, out.view});
    case Plain::seven_point: return time(1, SevenPoint<View>{in.view, out.view});
    default: return detail::median_seconds(bench.space, [&] { Kokkos::deep_copy(exec, out.view, in.view); });
  }
}

template <class T, class Exec, class Layout>
double time_window(const Bench& bench, const Exec& exec, const Index3& shape, const std::vector<Index3>& offsets) {
  const RandomView<T***, Exec, Layout> in(exec, shape[0], shape[1], shape[2]);
  const RandomView<T***, Exec, Layout> out(exec, shape[0], shape[1], shape[2]);
  detail::Tables tables;
  const std::size_t place = tables.add(offsets);
  tables.send(bench.space);
  const WindowMax<decltype(in.view)> kernel{in.view, out.view, tables.at<Index3>(place),
                                            static_cast<int>(offsets.size())};
  // Parts are whole rows of the leading planes; a GPU needs many to be busy.
  return scaled_seconds(bench.space, bench.space.on_device() ? 2048 : 2, shape[0] * shape[1], [&](Index rows) {
    launch(exec, {}, {std::max<Index>(1, rows / shape[1]), std::min(rows, shape[1]), shape[2]}, kernel);
  });
}

}  // namespace

double time_plain(const Bench& bench, Plain kernel) {
  if (kernel == Plain::reference_dilation)
    return on_space(bench, [&](const auto& exec) { return time_dilation(bench, exec); });
  return on_space_and_layout(
      bench, [&](const auto& exec, auto layout) { return time_on_volumes(bench, exec, layout, kernel); });
}

double time_plain_window(const Bench& bench, detail::Type type, const Index3& shape,
                         const std::vector<Index3>& offsets) {
  return on_space_and_layout(bench, [&]<class Exec, class Layout>(const Exec& exec, Layout) {
    return type == detail::Type::float32 ? time_window<float, Exec, Layout>(bench, exec, shape, offsets)
                                         : time_window<std::uint8_t, Exec, Layout>(bench, exec, shape, offsets);
  });
}

}  // namespace tessella::app
