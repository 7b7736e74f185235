// A host code that runs a problem on its own View, with a step of its own.
#include <cstdio>
#include <tessella/problem/problem.hpp>
#include <tessella/tessella.hpp>

using Exec = Kokkos::DefaultExecutionSpace;

struct Clip {
  float limit;
  KOKKOS_FUNCTION float operator()(float value) const { return value < limit ? value : limit; }
};

// Reads and checks the step's keys, and returns its work.
tessella::StepWork plan_clip(tessella::StepSetup& setup) {
  const auto in = setup.input<float, 2>("input");
  const auto out = setup.output<float>("output", in);
  const Clip clip{static_cast<float>(setup.number("limit"))};
  return [=](const tessella::StepCall& call) {
    const Exec exec;
    tessella::transform("app::clip", exec, call.view(exec, in), call.view(exec, out), clip);
  };
}

constexpr const char* yaml = R"(
parameters: {top: 5}
steps:
  - dilate: {input: image, output: image, element: {box: 3}}
  - clip: {input: image, output: image, limit: top}
  - reduce: {name: total, sum: image}
)";

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const Kokkos::View<float**, Kokkos::LayoutRight> image("image", 30, 40);
  Kokkos::deep_copy(Kokkos::subview(image, 10, 20), 9.0F);

  auto problem = tessella::Problem::parse(yaml, {"top=2"});
  problem.bind("image", image);
  problem.add_step({"clip",
                    "limit each cell",
                    {{"input", "a float32 image"}, {"output", "the field to make"}, {"limit", "the highest value"}},
                    plan_clip});
  const tessella::Report report = problem.run(Exec());

  float corner = 0;
  Kokkos::deep_copy(corner, Kokkos::subview(image, 9, 19));
  std::printf("total %g, corner %g\n", report.result("total"), corner);
  return report.result("total") == 18 && corner == 2 ? 0 : 1;
}
