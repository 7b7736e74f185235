#include <set>

#include "views.hpp"

// The library as a guest in a host program, watched through Kokkos Tools.
namespace tessella::test {
namespace {

struct Events {
  std::vector<std::string> kernels, allocations, fences;
  std::set<std::uint32_t> instances;
  std::vector<std::string> regions;  ///< each behind a space for every region around it
  int open_regions = 0;
  int kernels_outside_regions = 0;
};
Events events;

template <class Work>
Events watch(const Work& work) {
  namespace tools = Kokkos::Tools::Experimental;
  const auto launched = [](const char* label, std::uint32_t instance, std::uint64_t*) {
    events.kernels.emplace_back(label);
    events.instances.insert(instance);
    if (events.open_regions == 0) ++events.kernels_outside_regions;
  };
  events = {};
  tools::set_begin_parallel_for_callback(launched);
  tools::set_begin_parallel_reduce_callback(launched);
  tools::set_allocate_data_callback(
      [](Kokkos_Profiling_SpaceHandle, const char* label, const void*, std::uint64_t bytes) {
        if (bytes > 0) events.allocations.emplace_back(label);
      });
  tools::set_begin_fence_callback([](const char* label, std::uint32_t, std::uint64_t*) {
    // Kokkos itself fences around each kernel for a tool's sake.
    if (std::string(label).find("Tool") == std::string::npos) events.fences.emplace_back(label);
  });
  tools::set_push_region_callback(
      [](const char* label) { events.regions.push_back(std::string(events.open_regions++, ' ') + label); });
  tools::set_pop_region_callback([] { --events.open_regions; });
  work();
  tools::set_callbacks({});
  return events;
}

Exec own_instance() {
#if KOKKOS_VERSION >= 40000
  if constexpr (has_device) return Kokkos::Experimental::partition_space(Exec(), std::vector{1, 1})[1];
#endif
  return {};
}

template <class Visit>
void each_plan(const Exec& exec, const Kokkos::View<const float***>& in, const Kokkos::View<float***>& out,
               const Visit& visit) {
  const Kokkos::View<double***, Kokkos::HostSpace> weights("weights", 3, 2, 3);
  weights(0, 1, 2) = weights(1, 0, 0) = 1;
  for (const Element& element :
       {box(3), box(9), ball(2), rolling_ball(3), paraboloid(0.5), heights(weights), footprint(weights)}) {
    visit([&] { return plan_dilate(exec, in, out, element); });
    visit([&] { return plan_white_tophat(exec, in, out, element); });
  }
  visit([&] { return plan_median(exec, in, out, box(3)); });
  visit([&] { return plan_percentile(exec, in, out, ball(4), 20); });
  visit([&] { return plan_distance(exec, in, out); });
  visit([&] { return plan_local_thickness(exec, in, out); });
  visit([&] { return plan_gaussian(exec, in, out, 1.5); });
  visit([&] { return plan_correlate(exec, in, out, weights); });
  visit([&] { return plan_convolve(exec, in, out, weights); });
}

TEST(Guest, APlanRunsOnItsInstanceWithoutAllocatingOrFencing) {
  const Exec exec = own_instance();
  const Kokkos::View<float***> in("in", 12, 20, 33);
  const Kokkos::View<float***> out("out", 12, 20, 33);
  each_plan(exec, in, out, [&](const auto& make) {
    std::optional<Plan> plan;
    for (const std::string& label : watch([&] { plan.emplace(make()); }).allocations)
      EXPECT_TRUE(label.starts_with("tessella::")) << label;
    SCOPED_TRACE(plan->algorithm());
    plan->run(in, out);
    const Events seen = watch([&] { plan->run(in, out); });
    EXPECT_FALSE(seen.kernels.empty());
    for (const std::string& label : seen.kernels) EXPECT_TRUE(label.starts_with("tessella::")) << label;
    EXPECT_EQ(seen.instances, std::set{Kokkos::Tools::Experimental::device_id(exec)});
    EXPECT_EQ(seen.allocations, std::vector<std::string>());
    EXPECT_EQ(seen.fences, std::vector<std::string>());
  });
}

struct Twice {
  KOKKOS_FUNCTION float operator()(float v) const { return 2 * v; }
  KOKKOS_FUNCTION float operator()(const Neighbours<float, 1>& n) const { return 2 * n(1); }
};

TEST(Guest, KernelsCarryTheCallersLabel) {
  const Exec exec = own_instance();
  const Kokkos::View<float*> in("in", 4096);
  const Kokkos::View<float*> out("out", 4096);
  const Events seen = watch([&] {
    transform("host::label", exec, in, out, Twice());
    apply_stencil<1>("host::label", exec, in, out, Boundary::reflect(), Twice());
  });
  EXPECT_EQ(std::set(seen.kernels.begin(), seen.kernels.end()), std::set<std::string>{"host::label"});
  EXPECT_EQ(seen.instances, std::set{Kokkos::Tools::Experimental::device_id(exec)});
  EXPECT_TRUE(seen.allocations.empty() && seen.fences.empty());
}

struct Idle {
  KOKKOS_FUNCTION void operator()(Index /*i*/) const {}
};

struct Count {
  KOKKOS_FUNCTION void operator()(Index /*i*/, double& partial) const { partial += 1; }
};

struct IdleTile {
  KOKKOS_FUNCTION void operator()(const ScratchTile<float, Kokkos::View<float*>>& /*tile*/) const {}
};

template <class Work>
void expect_regions(const std::vector<std::string>& expected, const Work& work) {
  const Events seen = watch(work);
  EXPECT_EQ(seen.regions, expected);
  EXPECT_EQ(seen.open_regions, 0) << expected[0];
  EXPECT_EQ(seen.kernels_outside_regions, 0) << expected[0];
}

template <class Work>
void expect_one_shot(const std::string& name, const Work& work) {
  expect_regions({"tessella::" + name, " tessella::plan_" + name}, work);
}

TEST(Guest, BuiltInCallsOpenARegionOfTheirName) {
  const Exec exec;
  const Kokkos::View<float*> in("in", 64);
  const Kokkos::View<float*> out("out", 64);
  const Kokkos::View<double*, Kokkos::HostSpace> weights("weights", 3);
  weights(0) = weights(2) = 1;
  expect_one_shot("dilate", [&] { dilate(exec, in, out, box(3)); });
  expect_one_shot("erode", [&] { erode(exec, in, out, box(3)); });
  expect_one_shot("opening", [&] { opening(exec, in, out, box(3)); });
  expect_one_shot("closing", [&] { closing(exec, in, out, box(3)); });
  expect_one_shot("gradient", [&] { gradient(exec, in, out, box(3)); });
  expect_one_shot("white_tophat", [&] { white_tophat(exec, in, out, box(3)); });
  expect_one_shot("black_tophat", [&] { black_tophat(exec, in, out, box(3)); });
  expect_one_shot("median", [&] { median(exec, in, out, box(3)); });
  expect_one_shot("percentile", [&] { percentile(exec, in, out, box(3), 20); });
  expect_one_shot("distance", [&] { tessella::distance(exec, in, out); });
  expect_one_shot("local_thickness", [&] { local_thickness(exec, in, out); });
  expect_one_shot("correlate", [&] { correlate(exec, in, out, weights); });
  expect_one_shot("convolve", [&] { convolve(exec, in, out, weights); });
  expect_one_shot("gaussian", [&] { gaussian(exec, in, out, 1.5); });
  expect_regions({"tessella::copy"}, [&] { tessella::copy(exec, in, out); });
  expect_regions({"tessella::fill"}, [&] { tessella::fill(exec, out, 1); });
  expect_regions({"tessella::plan_erode", "tessella::erode"}, [&] { plan_erode(exec, in, out, box(3)).run(in, out); });
}

TEST(Guest, LoopsOpenARegionOfTheCallersLabel) {
  const Exec exec;
  const Kokkos::View<float*> in("in", 64);
  const Kokkos::View<float*> out("out", 64);
  const std::string label = "host::label";
  double sum = 0;
  expect_regions({label}, [&] { tessella::for_each(label, exec, in, Idle()); });
  expect_regions({label}, [&] { tessella::for_each(label, exec, box_of(in), Idle()); });
  expect_regions({label}, [&] { tessella::reduce(label, exec, in, Count(), sum); });
  expect_regions({label}, [&] { tessella::reduce(label, exec, box_of(in), Count(), sum); });
  expect_regions({label}, [&] { tessella::transform(label, exec, in, out, Twice()); });
  expect_regions({label}, [&] { for_each_tile<float>(label, exec, in, 1, IdleTile()); });
  expect_regions({label}, [&] { apply_stencil<1>(label, exec, in, out, Boundary::reflect(), Twice()); });
}

TEST(Guest, RegionsCloseWhenACallThrows) {
  const Exec exec;
  const Kokkos::View<float*> in("in", 64);
  const Kokkos::View<float*> out("out", 64);
  const Kokkos::View<float*> shorter("shorter", 63);
  const Plan plan = plan_dilate(exec, in, out, box(3));
  expect_one_shot("dilate", [&] { expect_error("63", [&] { dilate(exec, in, shorter, box(3)); }); });
  expect_regions({"tessella::dilate"}, [&] { expect_error("63", [&] { plan.run(in, shorter); }); });
  expect_regions({"host::label"},
                 [&] { expect_error("63", [&] { tessella::transform("host::label", exec, in, shorter, Twice()); }); });
}

Resident row_of(const std::vector<long double>& values) {
  return {default_space(), Cells(SmallArray{1, {1, 1, std::ssize(values)}, values}), Type::int32, {{}, {}, 3}};
}

TEST(Guest, TakesConstUnmanagedAndStridedViews) {
  const Resident in = row_of({0, 0, 0, 7, 0, 0, 0});
  const Resident out = row_of({1, 1, 1, 1, 1, 1, 1});
  dilate(Exec(), strided<const int*>(in), strided<int*>(out), box(3).with_origin(-1));
  EXPECT_EQ(out.read().values, (std::vector<long double>{0, 0, 0, 7, 7, 7, 0}));
  erode(Exec(), strided<int*>(out), strided<int*>(out), diamond(1), {.boundary = Boundary::ignore()});
  EXPECT_EQ(out.read().values, (std::vector<long double>{0, 0, 0, 0, 7, 0, 0}));
}

TEST(Guest, WrongValuesAreNamed) {
  const Kokkos::View<float**> a("a", 4, 5);
  const Kokkos::View<float**> b("b", 4, 5);
  const Kokkos::View<float**> turned("turned", 5, 4);
  expect_error("(5, 4)", [&] { dilate(Exec(), a, turned, box(3)); });
  expect_error("(2, 3)", [&] { dilate(Exec(), a, b, box(3), {.extent = Extent::valid}); });
  expect_error("-1", [&] { dilate(Exec(), a, b, ball(-1)); });
  expect_error("origin 2", [&] { dilate(Exec(), a, b, box(3).with_origin(2)); });
  expect_error("3 axes", [&] { dilate(Exec(), a, b, box({1, 2, 3})); });
  expect_error("empty", [&] { dilate(Exec(), a, b, footprint(Kokkos::View<int**, Kokkos::HostSpace>("none", 2, 2))); });
  expect_error("spacing", [&] { tessella::distance(Exec(), a, b, {.spacing = 0}); });
  const Plan plan = plan_dilate(Exec(), a, b, box(3));
  expect_error("overlap", [&] { plan.run(a, a); });
  expect_error("(5, 4)", [&] { plan.run(turned, b); });
}

TEST(Guest, EmptyViewsAreNoWork) {
  for (const Index3& shape : {Index3{3, 0, 4}, {1, 1, 0}, {0, 0, 0}}) {
    const Kokkos::View<float***> none("none", shape[0], shape[1], shape[2]);
    each_plan(Exec(), none, none,
              [&](const auto& make) { EXPECT_TRUE(watch([&] { make().run(none, none); }).kernels.empty()); });
  }
}

}  // namespace
}  // namespace tessella::test
